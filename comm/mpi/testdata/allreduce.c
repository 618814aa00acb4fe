/* Prints the median seconds that MPI takes to sum 4 bytes, and then 64 MiB, in place. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 21 };

static void time_sums(int count, int repeats) {
  float *x = calloc(count, sizeof *x);
  double sorted[SAMPLES];
  for (int taken = 0; taken < SAMPLES; taken++) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < repeats; i++) MPI_Allreduce(MPI_IN_PLACE, x, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    const double each = (MPI_Wtime() - start) / repeats;
    int at = taken;
    for (; at > 0 && sorted[at - 1] > each; at--) sorted[at] = sorted[at - 1];
    sorted[at] = each;
  }
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) printf("%g\n", sorted[SAMPLES / 2]);
  free(x);
}

int main(void) {
  MPI_Init(0, 0);
  time_sums(1, 1000);
  time_sums(16 << 20, 1);
  return MPI_Finalize();
}
