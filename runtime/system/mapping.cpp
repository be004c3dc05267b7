#include "system/mapping.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <new>
#include <utility>

#include "revenant/error.hpp"

namespace revenant::detail {

namespace {

constinit std::mutex listMutex;
constinit Mapping* firstMapping = nullptr;

}  // namespace

Mapping::Mapping(std::size_t bytes) : size_(bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(pages);
  const std::scoped_lock lock(listMutex);
  join();
}

Mapping::Mapping(Mapping&& other) noexcept { swap(other); }

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  swap(other);
  return *this;
}

Mapping::~Mapping() {
  if (data_ == nullptr) return;
  munmap(data_, size_);
  const std::scoped_lock lock(listMutex);
  leave();
}

void Mapping::swap(Mapping& other) noexcept {
  if (data_ == other.data_) return;
  const std::scoped_lock lock(listMutex);
  leave();
  other.leave();
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  join();
  other.join();
}

void Mapping::join() noexcept {
  if (data_ == nullptr) return;
  link_ = &firstMapping;
  next_ = std::exchange(firstMapping, this);
  if (next_ != nullptr) next_->link_ = &next_;
}

void Mapping::leave() noexcept {
  if (data_ == nullptr) return;
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
}

bool Mapping::tryResize(std::size_t bytes) noexcept {
  void* pages = mremap(data_, size_, bytes, MREMAP_MAYMOVE);
  if (pages == MAP_FAILED) return false;
  const std::scoped_lock lock(listMutex);
  data_ = static_cast<std::byte*>(pages);
  size_ = bytes;
  return true;
}

AddressSpan Mapping::excludeAll(AddressSpan span, std::uintptr_t address) {
  const std::scoped_lock lock(listMutex);
  for (const Mapping* each = firstMapping; each != nullptr; each = each->next_) {
    const AddressSpan own{addressOf(each->data_),
                          roundUp(addressOf(each->data_) + each->size_, kPageBytes)};
    if (own.contains(address)) return {address, address};
    span.exclude(own, address);
  }
  return span;
}

bool isMapped(AddressSpan span) noexcept {
  span.first -= span.first % kPageBytes;
  return msync(reinterpret_cast<void*>(span.first), span.bytes(), MS_ASYNC) == 0;
}

std::span<std::byte> readWhatIsThere(std::uintptr_t from, std::span<std::byte> to) {
  const iovec local{to.data(), to.size()};
  const iovec remote{reinterpret_cast<void*>(from), to.size()};
  const ssize_t read = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
  if (read < 0 && errno != EFAULT) {
    throw Error(
        "cannot search the memory that a library can reach, because the system forbids "
        "process_vm_readv: compile the library with Revenant, or use REVENANT_PASSIVE");
  }
  return to.first(std::max<ssize_t>(read, 0));
}

void Mapping::preferHugePages() noexcept { madvise(data_, size_, MADV_HUGEPAGE); }

void dropPages(std::uintptr_t first, std::size_t bytes) noexcept {
  const std::uintptr_t start = roundUp(first, kPageBytes);
  if (first + bytes < start + kPageBytes) return;
  madvise(reinterpret_cast<void*>(start), (first + bytes - start) / kPageBytes * kPageBytes,
          MADV_DONTNEED);
}

}  // namespace revenant::detail
