// The counted blocks of memory that Numba's code keeps its arrays and lists in.

#include <stdint.h>

typedef struct Block {
  long count;
  char *data;
  void (*finish)(void *data); // Only a list has one, and its data is allocated apart.
} Block;

void NRT_decref(Block *);
