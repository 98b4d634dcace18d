! b(k, i, j) = 2 * a(i, j, k) + 4 * b(k, i, j), on Fortran's column-major arrays.
!
!   gfortran accumulate.f90 $(pkg-config --libs reaxis)
program accumulate
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: reaxis_float64 = 12, reaxis_column_major = 1

  type, bind(c) :: reaxis_tensor
    integer(c_int32_t) :: dtype, rank
    type(c_ptr) :: shape
    type(c_ptr) :: strides = c_null_ptr
    integer(c_int32_t) :: order = reaxis_column_major, device = 0
  end type

  type, bind(c) :: reaxis_scaling
    real(c_double) :: alpha = 1, beta = 0, alpha_imag = 0, beta_imag = 0
    integer(c_int32_t) :: conj = 0, channel_axis = 0
    type(c_ptr) :: scale = c_null_ptr, offset = c_null_ptr
  end type

  interface
    integer(c_int32_t) function reaxis_permute_scaled(src, src_data, dst, dst_data, axes, &
                                                      scaling, options) bind(c)
      import
      type(reaxis_tensor), intent(in) :: src, dst
      real(c_double), intent(in) :: src_data(*)
      real(c_double), intent(inout) :: dst_data(*)
      integer(c_int64_t), intent(in) :: axes(*)
      type(reaxis_scaling), intent(in) :: scaling
      type(c_ptr), value :: options
    end function
  end interface

  real(c_double) :: a(4, 5, 6), b(6, 4, 5)
  integer(c_int64_t), target :: a_shape(3), b_shape(3)
  integer(c_int32_t) :: status

  call random_number(a)
  b = 1
  a_shape = shape(a)
  b_shape = shape(b)
  ! Axes count from 0: b's first axis is a's third.
  status = reaxis_permute_scaled(reaxis_tensor(reaxis_float64, 3, c_loc(a_shape)), a, &
                                 reaxis_tensor(reaxis_float64, 3, c_loc(b_shape)), b, &
                                 [integer(c_int64_t) :: 2, 0, 1], &
                                 reaxis_scaling(alpha=2, beta=4), c_null_ptr)
  if (status /= 0) error stop "reaxis refused the call"
  if (any(b /= 2 * reshape(a, shape(b), order=[2, 3, 1]) + 4)) error stop "the result is wrong"
  print *, "b(6, 4, 5) =", b(6, 4, 5)
end program
