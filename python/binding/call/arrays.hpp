// The arrays on one side of a call. NumPy's own and PyTorch's are borrowed and made here. For any
// other, the package's `Library` of its kind does the same.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "binding/call/element.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python {

/// Values in a row, of which a few take nothing from the heap.
template <class T>
class Row {
 public:
  using value_type = T;

  // Nearly always there is one, for which a loop would cost a tiny call a tenth of its time.
  explicit Row(Index size) : data_(reinterpret_cast<T*>(few_)), size_(size) {
    if (size == 1) {
      new (data_) T;
    } else {
      make_all();
    }
  }
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;
  ~Row() { size_ == 1 ? std::destroy_at(data_) : destroy_all(); }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  T& operator[](Index i) const { return data_[i]; }

 private:
  [[gnu::noinline]] void make_all() {
    if (size_ > kFew) data_ = std::allocator<T>().allocate(size_);
    std::uninitialized_default_construct_n(data_, size_);
  }
  [[gnu::noinline]] void destroy_all() {
    std::destroy_n(data_, size_);
    if (size_ > kFew) std::allocator<T>().deallocate(data_, size_);
  }

  // A view takes 1 KiB of the stack.
  static constexpr Index kFew = 3;

  T* data_;
  Index size_;
  alignas(T) std::byte few_[kFew * sizeof(T)];
};

/// Where a call's result goes, and the `cudaStream_t` that orders its work.
struct Placement {
  Device device;
  std::uintptr_t stream = 0;
  /// Whether the binding makes a new result itself: beside the source, for its current stream.
  bool is_usual = false;
};

/// What the caller passed as `x` or `out`: one array, or a list of them.
class Operands {
 public:
  enum class Use : std::uint8_t { read, write };

  /// Finds out what they are. `name` is how errors refer to them. What was learnt of the `other`
  /// side is not asked again.
  Operands(nb::handle given, bool is_list, const char* name, Use use,
           const Operands* other = nullptr);

  /// Whether autograd records what is done to any of them.
  [[nodiscard]] bool is_tracked() const { return is_tracked_; }
  /// Whether only their own library may work on them, or can.
  [[nodiscard]] bool is_opaque() const { return is_opaque_; }
  /// Whether they were borrowed at once, without the package.
  [[nodiscard]] bool is_borrowed() const { return kind_ != Kind::other; }
  /// Whether they are also in host memory.
  [[nodiscard]] bool is_plain() const { return kind_ == Kind::numpy || kind_ == Kind::torch; }
  [[nodiscard]] bool are_plain_tensors() const { return kind_ == Kind::torch; }

  /// The one array, or a tuple of all.
  [[nodiscard]] nb::handle given() const { return given_; }
  [[nodiscard]] nb::handle array(Index i) const {
    return is_list_ ? NB_TUPLE_GET_ITEM(given_.ptr(), i) : given_.ptr();
  }
  /// The package's `Library` for them.
  [[nodiscard]] nb::handle library() const;

  /// Where work on them goes. The arguments are null where the caller gave none.
  [[nodiscard]] Placement place(const Operands* out = nullptr, nb::handle device = {},
                                nb::handle stream = {}) const {
    const bool is_beside =
        is_borrowed() && !device && !stream &&
        (out == nullptr || (out->is_borrowed() && out->device() == this->device()));
    if (!is_beside) return ask_for_place(out, device, stream);
    return {this->device(), is_plain() ? 0 : current_stream(), true};
  }

  /// Makes `views` and `elements` valid, for work on this stream.
  void borrow(std::uintptr_t stream);
  /// Takes an array that will be written whole, gaps in its records included.
  void borrow_whole();
  /// The package's `Operand`, for an array that was not borrowed at once.
  [[nodiscard]] nb::handle operand(Index i = 0) const { return owners_[i]; }
  /// Of one array that was borrowed for writing.
  [[nodiscard]] View writable() const { return {const_cast<void*>(views[0].data), views[0]}; }
  /// Tells the library that the array has changed.
  void note_written() const;

  /// A dense array of their kind, as `finish` takes it.
  [[nodiscard]] nb::object make_result(const Dims& shape, const Element& element,
                                       const Placement& placement, View& view) const;
  /// What the caller gets, once the work is queued.
  [[nodiscard]] nb::object finish(nb::object result, const Placement& placement) const;

  [[nodiscard]] Label label(Index i) const { return {name_, is_list_ ? i : -1}; }

 private:
  enum class Kind : std::uint8_t { numpy, torch, torch_cuda, other };

  [[nodiscard]] Kind borrow_at_once(bool may_be_watched);
  [[nodiscard]] bool are_tensors() const { return is_borrowed() && kind_ != Kind::numpy; }
  [[nodiscard]] Device device() const { return views[0].device; }
  [[nodiscard]] std::uintptr_t current_stream() const;
  [[nodiscard]] Placement ask_for_place(const Operands* out, nb::handle device,
                                        nb::handle stream) const;
  void take_operand(Index i, nb::object operand);

  nb::object given_;
  bool is_list_;
  const char* name_;
  Use use_;

 public:
  Row<ConstView> views;
  Row<Element> elements;

 private:
  Row<nb::object> owners_;
  mutable nb::object library_;
  Kind kind_ = Kind::other;
  bool is_tracked_ = false;
  bool is_opaque_ = false;
};

}  // namespace reaxis::python
