// Poison, and guarded copies of a launch's buffers. Copying lets a view be guarded at its own ends.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

namespace emulator {

// POISON, a 32-bit word, comes from the command line.
inline char poison_at(const char* address) { return POISON >> 8 * (uintptr_t(address) % 4); }

inline void poison(char* begin, char* end) {
    for (; begin < end && uintptr_t(begin) % 4; ++begin) *begin = poison_at(begin);
    for (; begin + 4 <= end; begin += 4) *reinterpret_cast<uint32_t*>(begin) = POISON;
    for (; begin < end; ++begin) *begin = poison_at(begin);
}

inline bool is_poison(const char* begin, const char* end) {
    char changed = 0;
    for (; begin < end; ++begin) changed |= *begin ^ poison_at(begin);
    return !changed;
}

inline void require(bool succeeded, const char* call) {
    if (succeeded) return;
    perror(call);
    abort();
}

inline char* reserve(size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* start = mmap(nullptr, bytes, PROT_NONE, flags, -1, 0);
    require(start != MAP_FAILED, "mmap");
    return static_cast<char*>(start);
}

inline void protect(char* begin, char* end, int access) {
    require(mprotect(begin, end - begin, access) == 0, "mprotect");
}

// | no access | poison | the copy | poison, under 16 bytes and usually none | no access |
//             open_    begin_                                              fence_
class GuardedCopy {
  public:
    char* host = nullptr;
    size_t bytes = 0;

    // The copy ends at the fence unless that would hide a misaligned view, or `keep_alignment`.
    void fill(bool keep_alignment) {
        if (!fence_) open_ = fence_ = reserve(2 * REACH) + REACH;
        begin_ = fence_ - bytes;
        if (keep_alignment || alignment(begin_) > alignment(host))
            begin_ -= (uintptr_t(begin_) - uintptr_t(host)) % VECTOR;
        open_from(begin_ - uintptr_t(begin_) % getpagesize());
        poison(open_, begin_);
        memcpy(begin_, host, bytes);
        poison(begin_ + bytes, fence_);
    }

    bool holds(const char* address) const { return host <= address && address < host + bytes; }
    char* translate(const char* address) const { return begin_ + (address - host); }
    bool is_near(const char* address) const { return size_t(labs(address - fence_)) < REACH; }
    long offset_of(const char* address) const { return address - begin_; }
    bool is_intact() const { return is_poison(open_, begin_) && is_poison(begin_ + bytes, fence_); }

    // An input is never written: it may be read-only, or in use by another thread.
    void write_back() const {
        if (memcmp(host, begin_, bytes)) memcpy(host, begin_, bytes);
    }

  private:
    static constexpr size_t REACH = size_t(1) << 32, VECTOR = 16;
    char *open_ = nullptr, *begin_ = nullptr, *fence_ = nullptr;

    static size_t alignment(const char* address) {
        return size_t(1) << __builtin_ctzl(uintptr_t(address) | VECTOR);
    }

    void open_from(char* page) {
        if (page < open_) protect(page, open_, PROT_READ | PROT_WRITE);
        if (page > open_) protect(open_, page, PROT_NONE);
        open_ = page;
    }
};

}  // namespace emulator
