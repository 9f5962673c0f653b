// Writes an HDF5 file with a group that is named after the number of MPI processes.
#include <boost/lexical_cast.hpp>
#include <hdf5.h>
#include <mpi.h>
#include <string>

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) {
    const std::string name = "ranks-" + boost::lexical_cast<std::string>(size);
    const hid_t file = H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    H5Gclose(H5Gcreate2(file, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Fclose(file);
  }
  return MPI_Finalize();
}
