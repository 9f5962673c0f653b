program main
  use omp_lib
  use ieee_arithmetic
  implicit none
  call launch()
  call omp_set_num_threads(3)
  print '(a, i0, l2)', 'threads ', omp_get_max_threads(), ieee_is_finite(1.0)
end program
