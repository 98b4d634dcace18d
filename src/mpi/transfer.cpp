#include "reaxis/mpi/transfer.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "core/host_buffer.hpp"
#include "core/overlap.hpp"
#include "mpi/remote.hpp"
#include "mpi/staging.hpp"
#include "mpi/tensors.hpp"
#include "mpi/thread_turn.hpp"
#include "mpi/tiles.hpp"
#include "pipeline/ping_pong.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::mpi {
namespace {

using detail::Exposure;

enum class Mode {
  get,
  put,
  accumulate,      // MPI adds
  add_under_lock,  // the tile is read, added to here and written back, under the peer's mutex
};

// The stages of a put or a get. The local half of each is a plan; the remote half is a request.
class Transfer {
 public:
  Transfer(Exposure& window, const ConstView& local, const RemoteView& remote, Mode mode,
           const TransferOptions& options)
      : window_(window),
        options_(options),
        mode_(mode),
        peer_(remote.peer),
        dtype_(local.dtype),
        slots_(options.ping_pong ? pipeline::Slots::two : pipeline::Slots::one),
        buffers_(static_cast<Index>(slots_) + (mode == Mode::add_under_lock ? 1 : 0)),
        staging_(plan_staging(local, remote, options, buffers_)),
        grid_(staging_.shape, staging_.tile, reversed_axes(staging_.shape.size())),
        // Written only by a get, whose caller passed it as writable.
        local_(static_cast<std::byte*>(const_cast<void*>(local.data)) + staging_.local_offset),
        scratch_(options.workspace.data()) {
    const Index bytes = staging_.staged ? buffers_ * staging_.tile_bytes : 0;
    if (options.workspace.empty()) {
      own_scratch_ = HostBuffer(bytes, "staging tiles");
      scratch_ = own_scratch_.data();
    }
    // Whole tiles are added, padding and all.
    if (mode == Mode::add_under_lock) std::fill_n(scratch_, bytes, std::byte{0});
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  // After an exception, MPI must be done with the tiles before they go.
  ~Transfer() { MPI_Waitall(2, requests_, MPI_STATUSES_IGNORE); }

  void run() {
    pipeline::ping_pong(grid_.count(), slots_, *this);
    if (mode_ != Mode::get) window_.flush(peer_);
  }

  void start_load(Index number, int slot) {
    if (mode_ != Mode::get) return;
    const Piece piece = piece_at(number, slot);
    start_read(piece, piece.tile, requests_[slot]);
  }

  void finish_load(Index number, int slot) {
    if (mode_ == Mode::get) return wait(requests_[slot]);
    const Piece piece = piece_at(number, slot);
    if (staging_.staged) piece.form.local_move->run(piece.local, piece.tile);
    show(piece);
  }

  void start_store(Index number, int slot) {
    const Piece piece = piece_at(number, slot);
    switch (mode_) {
      case Mode::get:
        show(piece);
        if (staging_.staged) piece.form.local_move->run(piece.tile, piece.local);
        break;
      case Mode::put:
        start_write(piece, piece.tile, requests_[slot]);
        break;
      case Mode::accumulate:
        check_mpi(
            MPI_Raccumulate(piece.tile, piece.form.here.count(), piece.form.here.type(), peer_,
                            window_.displacement(peer_, piece.remote), piece.form.there.count(),
                            piece.form.there.type(), MPI_SUM, window_.win(), &requests_[slot]),
            "MPI_Raccumulate");
        break;
      case Mode::add_under_lock:
        add_under_lock(piece, requests_[slot]);
        break;
    }
  }

  void finish_store(Index /*number*/, int slot) { wait(requests_[slot]); }

 private:
  // What the tiles of one shape have in common.
  struct Form {
    Form(const TensorDesc& near, const TensorDesc& far, MPI_Datatype scalar)
        : tile(near), here(near, scalar), there(far, scalar) {}

    TensorDesc tile;
    BoxType here;
    BoxType there;
    std::optional<Plan> local_move;
  };

  struct Piece {
    const Form& form;
    Dims origin;
    std::byte* local;
    Index remote;
    // Where MPI reads or writes: a staging tile, or `local` itself.
    std::byte* tile;
  };

  const Form& form_of(const Dims& shape) {
    for (const Form& form : forms_) {
      if (form.tile.shape == shape) return form;
    }
    const Dims& own = staging_.local_strides;
    const Dims& near = staging_.staged ? staging_.tile_strides : own;
    Form& form = forms_.emplace_back(
        TensorDesc(shape, near, dtype_), TensorDesc(shape, staging_.remote_strides, dtype_),
        mode_ == Mode::accumulate ? summable_scalar(dtype_) : MPI_BYTE);
    if (staging_.staged) {
      form.local_move.emplace(mode_ == Mode::get ? box_copy(shape, near, own, dtype_)
                                                 : box_copy(shape, own, near, dtype_),
                              PlanOptions{.threads = 1});
    }
    return form;
  }

  Piece piece_at(Index number, int slot) {
    const Dims origin = grid_.origin(number);
    std::byte* local = local_ + offset_of(origin, staging_.local_strides);
    return {form_of(grid_.shape_at(origin)), origin, local,
            staging_.remote_offset + offset_of(origin, staging_.remote_strides),
            staging_.staged ? scratch_ + slot * staging_.tile_bytes : local};
  }

  void show(const Piece& piece) const {
    if (options_.on_tile) options_.on_tile(View(piece.tile, piece.form.tile), piece.origin);
  }

  void start_read(const Piece& piece, std::byte* into, MPI_Request& request) const {
    const Form& form = piece.form;
    if (window_.is_self(peer_)) {
      return execute(box_copy(form.tile.shape, staging_.remote_strides, form.tile.strides, dtype_),
                     window_.handles->base + piece.remote, into, {.threads = 1});
    }
    check_mpi(MPI_Rget(into, form.here.count(), form.here.type(), peer_,
                       window_.displacement(peer_, piece.remote), form.there.count(),
                       form.there.type(), window_.win(), &request),
              "MPI_Rget");
  }

  void start_write(const Piece& piece, const std::byte* from, MPI_Request& request) const {
    const Form& form = piece.form;
    if (window_.is_self(peer_)) {
      return execute(box_copy(form.tile.shape, form.tile.strides, staging_.remote_strides, dtype_),
                     from, window_.handles->base + piece.remote, {.threads = 1});
    }
    check_mpi(MPI_Rput(from, form.here.count(), form.here.type(), peer_,
                       window_.displacement(peer_, piece.remote), form.there.count(),
                       form.there.type(), window_.win(), &request),
              "MPI_Rput");
  }

  void add_under_lock(const Piece& piece, MPI_Request& request) const {
    std::byte* sum = scratch_ + (buffers_ - 1) * staging_.tile_bytes;
    const PeerLock lock(window_, peer_);
    window_.sync();
    start_read(piece, sum, request);
    wait(request);
    add_arrays(piece.tile, sum, staging_.tile_bytes, dtype_);
    start_write(piece, sum, request);
    wait(request);
    window_.flush(peer_);
    window_.sync();
  }

  static void wait(MPI_Request& request) {
    check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
  }

  Exposure& window_;
  const TransferOptions& options_;
  Mode mode_;
  int peer_;
  DType dtype_;
  pipeline::Slots slots_;
  Index buffers_;
  Staging staging_;
  TileGrid grid_;
  std::byte* local_;
  std::byte* scratch_;
  HostBuffer own_scratch_;
  std::deque<Form> forms_;
  MPI_Request requests_[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
};

bool overlaps(const Exposure& window, const ConstView& local, const RemoteView& remote) {
  return window.is_self(remote.peer) &&
         ranges_overlap(local.data, span_of(local), window.handles->base + remote.offset,
                        span_of(remote));
}

Mode mode_of_put(const Exposure& window, const RemoteView& dst, bool add) {
  if (!add) return Mode::put;
  check_addable(dst);
  const bool mpi_adds =
      window.win() != MPI_WIN_NULL && summable_scalar(dst.dtype) != MPI_DATATYPE_NULL;
  return mpi_adds ? Mode::accumulate : Mode::add_under_lock;
}

}  // namespace

void put(const ConstView& src, const RemoteView& dst, const TransferOptions& options) {
  const ThreadTurn turn;
  const auto window = window_for_put(src, dst);
  const Mode mode = mode_of_put(*window, dst, options.add);
  if (src.dense_bytes() == 0) return;
  if (!overlaps(*window, src, dst)) return Transfer(*window, src, dst, mode, options).run();

  const HostBuffer buffer(src.dense_bytes(), "a copy of a source that overlaps its destination");
  const View copy(buffer.data(), src.shape, src.dtype);
  execute(box_copy(src.shape, src.strides, copy.strides, src.dtype), src.data, copy.data,
          {.threads = 1});
  Transfer(*window, copy, dst, mode, options).run();
}

void get(const RemoteView& src, const View& dst, const TransferOptions& options) {
  const ThreadTurn turn;
  const auto window = window_for_get(src, dst);
  if (options.add) refuse("add is defined for put, not for get");
  if (dst.dense_bytes() == 0) return;
  if (!overlaps(*window, dst, src)) return Transfer(*window, dst, src, Mode::get, options).run();

  const HostBuffer buffer(dst.dense_bytes(), "a copy of a source that overlaps its destination");
  const View copy(buffer.data(), dst.shape, dst.dtype);
  Transfer(*window, copy, src, Mode::get, options).run();
  execute(box_copy(dst.shape, copy.strides, dst.strides, dst.dtype), copy.data, dst.data,
          {.threads = 1});
}

}  // namespace reaxis::mpi
