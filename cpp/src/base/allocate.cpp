#ifdef _WIN32
#include <malloc.h>
#else
#include <sys/mman.h>
#endif

#include <cstdlib>
#include <new>

#include "base/validation.hpp"

namespace lowdim::detail {
namespace {

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : cause_(message) {}
  const char* what() const noexcept override { return cause_.what(); }

 private:
  std::runtime_error cause_;
};

}  // namespace

void* allocate(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = size_t{2} << 20;
  // With overcommit, Linux would grant the allocation and kill the process when it is written.
  if (const auto message = get_memory_error("an array", static_cast<double>(bytes)))
    throw OutOfMemory(*message);
  const size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  const size_t padded_bytes = round_up(std::max<size_t>(bytes, 1), alignment);
#ifdef _WIN32
  void* memory = _aligned_malloc(padded_bytes, kCacheLine);
#else
  void* memory = std::aligned_alloc(alignment, padded_bytes);
#endif
  if (memory == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // With small pages, the page faults take longer than most stages take to fill the array.
  if (alignment == kHugePage) madvise(memory, padded_bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void Release::operator()(void* memory) const {
#ifdef _WIN32
  _aligned_free(memory);
#else
  std::free(memory);
#endif
}

}  // namespace lowdim::detail
