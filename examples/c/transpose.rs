// The C interface from Rust: rustc transpose.rs -L PREFIX/lib
use std::ffi::c_void;
use std::ptr::null;

#[repr(C)]
struct Tensor { dtype: i32, rank: i32, shape: *const i64, strides: *const i64, order: i32, device: i32 }

#[link(name = "reaxis")]
unsafe extern "C" {
    fn reaxis_permute(src: &Tensor, x: *const c_void, dst: &Tensor, y: *mut c_void,
                      axes: *const i64, options: *const c_void) -> i32;
}

fn main() {
    let float32 = |shape: &[i64; 2]| Tensor {
        dtype: 11, rank: 2, shape: shape.as_ptr(), strides: null(), order: 0, device: 0,
    };
    let (x, mut y) = ([0f32, 1., 2., 3., 4., 5.], [0f32; 6]);
    let status = unsafe {
        reaxis_permute(&float32(&[2, 3]), x.as_ptr().cast(), &float32(&[3, 2]),
                       y.as_mut_ptr().cast(), null(), null())
    };
    assert_eq!((status, y), (0, [0., 3., 1., 4., 2., 5.]));
}
