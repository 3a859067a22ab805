// A row's best (key, index) pairs so far, as a heap with the worst on top.
#include "common.cuh"

struct Heap {
    double* keys;
    i64* indices;

    DEVICE void replace_top(int size, double key, i64 index) {
        int hole = 0;
        for (int child = 1; child < size; hole = child, child = 2 * child + 1) {
            if (child + 1 < size) {
                child += behind(keys[child + 1], indices[child + 1], keys[child], indices[child]);
            }
            if (!behind(keys[child], indices[child], key, index)) break;
            keys[hole] = keys[child], indices[hole] = indices[child];
        }
        keys[hole] = key, indices[hole] = index;
    }

    DEVICE void sort(int size) {
        while (--size > 0) {
            const double key = keys[size];
            const i64 index = indices[size];
            keys[size] = keys[0], indices[size] = indices[0];
            replace_top(size, key, index);
        }
    }
};
