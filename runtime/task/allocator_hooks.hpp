// Libraries allocate and free too. The runtime defines malloc and its family, passes each call on
// to the real allocator, and reports it to the task that is running on the calling thread.
#pragma once

namespace revenant::detail {

class Task;

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Task* runningTask;
Task* exchangeRunningTask(Task* task);
// The running task, but null while a twin or the runtime allocates.
Task* watchingTask();

// From now on a new block holds zeros. A search would take what it held before for pointers.
void clearNewBlocks();

// Whether the process uses the runtime's definition of that function.
bool comesFirst(const char* hook);
// False where another malloc comes first: under a sanitizer, or when the runtime is loaded into a
// running process. Only the twins' own births are seen then.
bool allocatorHooksWork();

}  // namespace revenant::detail
