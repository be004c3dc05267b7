#include "text/channels.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ext/stdio_sync_filebuf.h>
#include <filesystem>
#include <fstream>

namespace revenant::detail {

namespace {

// The standard gives a stream no descriptor before C++26.
struct FileBuffer : std::filebuf {
  static int descriptorOf(std::filebuf& buffer) {
    auto& file = buffer.*&FileBuffer::_M_file;
    return file.is_open() ? file.fd() : -1;
  }
};

int descriptorOf(std::FILE* file) { return file != nullptr ? fileno(file) : -1; }

// A class that was compiled with -fno-rtti has no type before its virtual functions.
template <class Buffer>
Buffer* as(std::streambuf* buffer) {
  const bool hasType = buffer != nullptr && (*reinterpret_cast<void***>(buffer))[-1] != nullptr;
  return hasType ? dynamic_cast<Buffer*>(buffer) : nullptr;
}

int descriptorOf(std::streambuf* buffer) {
  if (auto* file = as<std::filebuf>(buffer)) return FileBuffer::descriptorOf(*file);
  auto* standard = as<__gnu_cxx::stdio_sync_filebuf<char>>(buffer);
  return standard != nullptr ? descriptorOf(standard->file()) : -1;
}

// NOLINTBEGIN(performance-no-int-to-ptr): one field holds every kind of handle.
template <class Stream>
std::streambuf* bufferOf(Channel channel, std::uintptr_t handle) {
  if (channel == Channel::Stream) return reinterpret_cast<Stream*>(handle)->rdbuf();
  return channel == Channel::StreamBuffer ? reinterpret_cast<std::streambuf*>(handle) : nullptr;
}

template <class Stream>
int descriptorOf(Channel channel, std::uintptr_t handle) {
  switch (channel) {
    case Channel::File:
      return descriptorOf(reinterpret_cast<std::FILE*>(handle));
    case Channel::StandardOutput:
      return descriptorOf(stdout);
    case Channel::Descriptor:
      return static_cast<int>(handle);
    default:
      return descriptorOf(bufferOf<Stream>(channel, handle));
  }
}
// NOLINTEND(performance-no-int-to-ptr)

bool onlyWrites(int descriptor) { return (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY; }

bool isStandardOutput(int descriptor) {
  return descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
}

struct stat statusOf(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return status;
}

File fileOf(int descriptor, Access access) {
  if (descriptor < 0 || onlyWrites(descriptor) != (access == Access::OnlyWrites)) return kNoFile;
  const struct stat status = statusOf(descriptor);
  // What is written to a pipe or a device is not there for another rank to open.
  return access == Access::Reads || S_ISREG(status.st_mode) ? status.st_ino : kNoFile;
}

auto keepingErrno() {
  return absl::Cleanup([before = errno] { errno = before; });
}

}  // namespace

Sink sinkOf(Channel channel, std::uintptr_t handle) {
  using enum Sink::Kind;
  const auto kept = keepingErrno();
  const int descriptor = descriptorOf<std::ostream>(channel, handle);
  if (descriptor < 0) return {Readable};
  const struct stat status = statusOf(descriptor);
  if (S_ISCHR(status.st_mode)) return {Terminal};
  if (isStandardOutput(descriptor)) return {StandardOutput, status.st_ino};
  if (!S_ISREG(status.st_mode)) return {Readable};
  return {onlyWrites(descriptor) ? WriteOnly : Readable, status.st_ino};
}

int descriptorWrittenTo(Channel channel, std::uintptr_t handle) {
  const auto kept = keepingErrno();
  return descriptorOf<std::ostream>(channel, handle);
}

bool staysInMemory(Channel channel, std::uintptr_t handle) {
  std::streambuf* buffer = bufferOf<std::ostream>(channel, handle);
  // A C file with no descriptor comes from fmemopen or open_memstream.
  return channel == Channel::Memory || channel == Channel::File ||
         (buffer != nullptr && as<std::filebuf>(buffer) == nullptr);
}

File fileOf(Channel channel, std::uintptr_t handle, Access access) {
  const auto kept = keepingErrno();
  return fileOf(descriptorOf<std::istream>(channel, handle), access);
}

std::vector<File> openFiles(Access access) {
  const auto kept = keepingErrno();
  std::vector<File> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = std::stoi(entry.path().filename());
    const File file = isStandardOutput(descriptor) ? kNoFile : fileOf(descriptor, access);
    if (file != kNoFile) files.push_back(file);
  }
  return files;
}

}  // namespace revenant::detail
