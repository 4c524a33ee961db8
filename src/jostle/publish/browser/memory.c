// What kernels call of Numba's runtime, whose sizes stay 64 bits wide.

#include "memory.h"

void *malloc(unsigned long), *realloc(void *, unsigned long), free(void *);
double frexp(double, int *), hypot(double, double);

enum { ALIGNMENT = 32, LARGEST = 0x7fff0000 };

Block *NRT_MemInfo_alloc_aligned(uint64_t size, unsigned alignment) {
  Block *block = size < LARGEST ? malloc(sizeof(Block) + ALIGNMENT + size) : 0;
  if (block) *block = (Block){1, (char *)((uintptr_t)(block + 1) + ALIGNMENT & -ALIGNMENT)};
  return block;
}

void *NRT_Allocate(uint64_t size) { return size < LARGEST ? malloc(size) : 0; }

void NRT_Free(void *data) { free(data); }

// A list's, which can grow.
Block *NRT_MemInfo_new_varsize_dtor(uint64_t size, void (*finish)(void *)) {
  Block *block = malloc(sizeof(Block));
  if (block) *block = (Block){1, NRT_Allocate(size), finish};
  return block && block->data ? block : 0;
}

void *NRT_MemInfo_varsize_realloc(Block *block, uint64_t size) {
  char *data = size < LARGEST ? realloc(block->data, size) : 0;
  return data ? block->data = data : 0;
}

void *NRT_MemInfo_data_fast(Block *block) { return block->data; }

void NRT_incref(Block *block) {
  if (block) block->count++;
}

void NRT_decref(Block *block) {
  if (!block || --block->count) return;
  if (block->finish) block->finish(block->data), free(block->data);
  free(block);
}

// Numba reshapes only contiguous arrays.
int numba_attempt_nocopy_reshape(int64_t ndim, int64_t *shape, int64_t *strides, int64_t new_ndim,
                                 int64_t *new_shape, int64_t *new_strides, int64_t size, int fortran) {
  for (int axis = new_ndim - 1; axis >= 0; size *= new_shape[axis--]) new_strides[axis] = size;
  return !fortran;
}

double numba_frexp(double x, int *exponent) {
  *exponent = 0;
  return frexp(x, exponent);
}

// Its name where the publishing machine runs Windows.
double _hypot(double x, double y) { return hypot(x, y); }
