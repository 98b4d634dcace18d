// The short cut for calls on plain arrays. Checking the arguments in Python takes ten times as long
// as moving a small array, so it is done once: the general path tells what a call came to, and the
// same call on other arrays is then run from here, without a Python frame.
//
// Nothing is decided here about what an argument means. A call that is new, or that fails, is left
// to the general path. The GIL guards the table.
#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "binding/call_key.hpp"
#include "binding/operation.hpp"
#include "binding/threads.hpp"
#include "reaxis/permute.hpp"

// After Python.h.
#include <structmember.h>

namespace reaxis::python {
namespace {

// Giving up the GIL and taking it back costs more than moving this much.
constexpr Index kMinBytesToReleaseGil = Index{16} << 10;

// More than a program has call sites; at a few KiB each, they stay within a few MiB.
constexpr std::size_t kMaxKnownCalls = 1024;

/// What the general path did. For a tensor that autograd tracks, `operation` is the calls into
/// PyTorch that did the work: pairs of a function and its argument after the tensor, or None.
struct Lesson {
  nb::object operation;
  nb::object x;
  nb::object result;
  DType src_dtype{};
  DType dst_dtype{};
  Options options{};
};

// Where the call that this thread is in wants its lesson, if it wants one.
thread_local Lesson* wanted_lesson = nullptr;

class KnownCall {
 public:
  /// `identities` keeps alive the objects whose addresses are in the call's key.
  KnownCall(const Lesson& lesson, PyObject* result_dtype, int x_index,
            std::vector<nb::object> identities)
      : operation_(nb::isinstance<OldOperation>(lesson.operation)
                       ? nb::cast<const OldOperation*>(lesson.operation)
                       : nullptr),
        result_dtype_(nb::borrow(result_dtype)),
        src_dtype_(lesson.src_dtype),
        dst_dtype_(lesson.dst_dtype),
        options_(lesson.options),
        x_index_(x_index),
        kept_alive_(std::move(identities)) {
    kept_alive_.push_back(lesson.operation);
  }

  /// Null, or an exception, if the arrays do not fit. Nothing has then been written.
  nb::object repeat(const CallKey& key) {
    PyObject* const x = key.array(x_index_);
    if (key.is_tracked()) return replay(nb::borrow(x));
    PyObject* const out = key.array_count() == 2 ? key.array(1 - x_index_) : nullptr;
    if (out != nullptr && !numpy::is_writable(out)) return {};

    const View src =
        key.has_tensor() ? torch::view_of(x, src_dtype_, {}, "x") : numpy::view_of(x, src_dtype_);
    const Dims* const axes = key.axes();
    // Held here, since another thread may replace it.
    std::shared_ptr<const Prepared> prepared = latest_;
    if (prepared && prepared->src != src) prepared.reset();
    const Dims shape = axes != nullptr ? permuted_shape(src.shape, *axes)
                       : prepared      ? prepared->dst.shape
                                       : operation_->result_shape(src, dst_dtype_);
    const auto [result, dst] = result_for(key, shape, out);
    if (dst.shape != shape) return {};
    if (axes == nullptr && (!prepared || prepared->dst != dst)) {
      latest_ = prepared = std::make_shared<Prepared>(src, dst, operation_->prepare(src, dst));
    }

    Options options = options_;
    if (const auto alpha = key.alpha()) options.arithmetic.alpha = *alpha;
    if (const auto beta = key.beta()) options.arithmetic.beta = *beta;
    std::optional<ReleasedGil> released;
    if (dst.dense_bytes() >= kMinBytesToReleaseGil) {
      adapt_threads();
      released.emplace();
    }
    axes != nullptr ? permute(src, dst, *axes, options) : prepared->step(src, dst, options);
    released.reset();
    return result;
  }

 private:
  struct Prepared {
    Prepared(const TensorDesc& from, const TensorDesc& to, OldOperation::Step run)
        : src(from), dst(to), step(std::move(run)) {}
    TensorDesc src;
    TensorDesc dst;
    OldOperation::Step step;
  };

  [[nodiscard]] nb::object replay(nb::object tensor) const {
    for (const nb::handle call : nb::borrow<nb::tuple>(kept_alive_.back())) {
      const nb::handle function = PyTuple_GetItem(call.ptr(), 0);
      const nb::handle argument = PyTuple_GetItem(call.ptr(), 1);
      tensor = argument.is_none() ? function(tensor) : function(tensor, argument);
    }
    return tensor;
  }

  [[nodiscard]] std::pair<nb::object, View> result_for(const CallKey& key, const Dims& shape,
                                                       PyObject* out) const {
    if (key.has_tensor()) return torch::new_tensor(shape, result_dtype_, dst_dtype_);
    const nb::object array =
        out != nullptr ? nb::borrow(out) : numpy::new_array(shape, result_dtype_);
    return {array, numpy::view_of(array.ptr(), dst_dtype_)};
  }

  const OldOperation* operation_;
  nb::object result_dtype_;
  DType src_dtype_;
  DType dst_dtype_;
  Options options_;
  int x_index_;
  std::vector<nb::object> kept_alive_;
  std::shared_ptr<const Prepared> latest_;
};

struct KeyHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using KnownCalls =
    std::unordered_map<std::string, std::shared_ptr<KnownCall>, KeyHash, std::equal_to<>>;

// Never destroyed: the interpreter is gone by then.
KnownCalls& known_calls = *new KnownCalls;

// Learns only if the call returned just what the lesson made of x, and had no other array than x
// and that result. The values in any other array would be part of its meaning.
void learn(const CallKey& key, std::span<PyObject* const> arguments, const Lesson& lesson,
           PyObject* returned) {
  if (lesson.result.ptr() != returned || lesson.x.is(lesson.result)) return;
  if (key.is_tracked() != nb::isinstance<nb::tuple>(lesson.operation)) return;
  const auto tensor = torch::if_plain(returned);
  PyObject* const dtype = key.has_tensor()            ? (tensor ? tensor->dtype : nullptr)
                          : numpy::is_array(returned) ? numpy::dtype_of(returned)
                                                      : nullptr;
  if (dtype == nullptr) return;
  const int x_index = key.array(0) == lesson.x.ptr() ? 0 : key.array_count() - 1;
  if (key.array(x_index) != lesson.x.ptr()) return;
  if (key.array_count() == 2 && key.array(1 - x_index) != returned) return;

  std::vector<nb::object> identities;
  for (PyObject* const value : arguments) {
    if (numpy::is_array(value)) {
      identities.push_back(nb::borrow(numpy::dtype_of(value)));
    } else if (value != lesson.x.ptr()) {
      identities.push_back(nb::borrow(value));
    }
  }
  auto call = std::make_shared<KnownCall>(lesson, dtype, x_index, std::move(identities));
  // Dropped last, since freeing an object may run any code.
  KnownCalls forgotten;
  if (known_calls.size() >= kMaxKnownCalls) forgotten.swap(known_calls);
  known_calls.try_emplace(std::string(key.bytes()), std::move(call));
}

struct Shortcut {
  PyObject base;
  vectorcallfunc call;
  PyObject* general;
  Signature signature;
  PyObject* attributes;
  PyObject* weak_references;
};

Shortcut& shortcut(PyObject* self) { return *reinterpret_cast<Shortcut*>(self); }

PyObject* call_shortcut(PyObject* self, PyObject* const* arguments, std::size_t count,
                        PyObject* names) {
  const auto call_general = [&] {
    return PyObject_Vectorcall(shortcut(self).general, arguments, count, names);
  };
  const Py_ssize_t positional = PyVectorcall_NARGS(count);
  CallKey key;
  if (!key.read(shortcut(self).signature, arguments, positional, names)) return call_general();
  if (const auto found = known_calls.find(key.bytes()); found != known_calls.end()) {
    try {
      const std::shared_ptr<KnownCall> call = found->second;
      if (nb::object result = call->repeat(key)) return result.release().ptr();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the general path reports it
    }
    return call_general();
  }

  // On the heap, and freed by hand: an exiting interpreter unwinds a daemon thread without the GIL.
  auto* const lesson = new (std::nothrow) Lesson;
  wanted_lesson = lesson;
  PyObject* const result = call_general();
  wanted_lesson = nullptr;
  if (result != nullptr && lesson != nullptr) {
    const std::size_t total = positional + (names == nullptr ? 0 : Py_SIZE(names));
    try {
      learn(key, {arguments, total}, *lesson, result);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the call has succeeded
    }
  }
  delete lesson;
  return result;
}

// As a function does, so that `inspect` and `help` take it for one.
PyObject* bind_to(PyObject* self, PyObject* owner, PyObject* /*type*/) {
  if (owner == nullptr || owner == Py_None) return Py_NewRef(self);
  const nb::object types = nb::steal(PyImport_ImportModule("types"));
  return types ? PyObject_CallMethod(types.ptr(), "MethodType", "OO", self, owner) : nullptr;
}

// It is pickled by name.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyObject* represent(PyObject* self) { return PyObject_Repr(shortcut(self).general); }

}  // namespace

void bind_shortcut(nb::module_& module) {
  using namespace nb::literals;
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, call), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Shortcut, weak_references), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, attributes), READONLY, nullptr},
      {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
  static PyType_Slot slots[] = {{Py_tp_members, members},
                                {Py_tp_methods, methods},
                                {Py_tp_getset, properties},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_descr_get, reinterpret_cast<void*>(bind_to)},
                                {Py_tp_repr, reinterpret_cast<void*>(represent)},
                                {}};
  static PyType_Spec spec{"reaxis._core.Shortcut", sizeof(Shortcut), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                              Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          slots};

  static PyObject* const type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();

  // The package makes a few, which live as long as the process.
  module.def(
      "shortcut_to",
      [](nb::object general, nb::object constant_class, bool takes_axes) {
        PyObject* const made = PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type), 0);
        if (made == nullptr) throw nb::python_error();
        shortcut(made).call = call_shortcut;
        shortcut(made).general = general.release().ptr();
        shortcut(made).signature = {constant_class.release().ptr(), takes_axes};
        return nb::borrow(made);
      },
      "general"_a, "constant_class"_a.none(), "takes_axes"_a);
  module.def(
      "teach_shortcut",
      [](nb::object operation, nb::object x, nb::object result, const View& src, const View& dst,
         const Options& options) {
        // Tables for channels belong to one shape.
        if (wanted_lesson == nullptr || !nb::isinstance<OldOperation>(operation) ||
            options.arithmetic.channels != nullptr || dst.dtype.bits == 0) {
          return;
        }
        *wanted_lesson = {
            std::move(operation), std::move(x), std::move(result), src.dtype, dst.dtype, options};
      },
      "operation"_a, "x"_a, "result"_a, "src"_a, "dst"_a, "options"_a,
      "Says that `result` is just what the operation makes of `x`, each taken as the memory it "
      "shows.");
  module.def(
      "teach_calls",
      [](nb::object calls, nb::object x, nb::object result) {
        if (wanted_lesson == nullptr) return;
        *wanted_lesson = {std::move(calls), std::move(x), std::move(result)};
      },
      "calls"_a, "x"_a, "result"_a, "Says that PyTorch made `result` of `x`, by these calls.");
}

}  // namespace reaxis::python
