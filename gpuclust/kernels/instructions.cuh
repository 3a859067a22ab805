// The PTX of the tensor-core path (compute capability 8.0 and up). The emulator has its own.
#include "common.cuh"

#ifndef GPUCLUST_EMULATED

// c (16 x 8) += a (16 x 16) b (16 x 8), across a warp. With g = lane / 4 and t = lane % 4:
// a holds rows g, g + 8, g, g + 8; b holds column g; c holds columns 2t and 2t + 1 of row g, then
// of row g + 8. a[0], a[1] and b[0] hold the same two features, as do a[2], a[3] and b[1].
DEVICE void multiply_add(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// Starts to copy 16 aligned bytes from global to shared memory, past the registers.
DEVICE void begin_copy(void* to, const void* from) {
    const unsigned address = (unsigned)__cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
}

// Waits for this thread's own copies; other threads see them after a barrier.
DEVICE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

DEVICE void prefetch(const void* line) { asm volatile("prefetch.global.L2 [%0];" ::"l"(line)); }

// Under -ftz=true, a plain cast takes two more instructions to flush its result.
DEVICE float narrowed(double x) {
    float narrow;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(x));
    return narrow;
}

DEVICE unsigned pack_halves(float low, float high) {
    unsigned packed;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
    return packed;
}

#else
DEVICE float narrowed(double x) { return x; }
DEVICE void prefetch(const void* line) { *(const volatile char*)line; }
#endif
