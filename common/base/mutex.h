#pragma once

// Mutexes and locks that Clang's thread safety analysis understands, as thin wrappers of the
// standard ones. Annotate each guarded member with ABSL_GUARDED_BY, and each function or lambda
// that needs a lock with ABSL_EXCLUSIVE_LOCKS_REQUIRED; scripts/lint checks them.
//
// absl::Mutex would do, except that ThreadSanitizer cannot see into Debian's build of it.

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <stop_token>

#include "absl/base/thread_annotations.h"
#include "common/base/deadline.h"

namespace fieldstone {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }

  // Tells the analysis that the caller holds the lock, in a callback that it cannot follow. Checks
  // nothing at run time.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  std::mutex mutex_;
};

// A mutex whose acquisition can time out.
class ABSL_LOCKABLE TimedMutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }
  bool TryLockUntil(Deadline deadline) ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    // ThreadSanitizer does not intercept the timed lock of the steady clock.
    return mutex_.try_lock_until(std::chrono::system_clock::now() + (deadline - Clock::now()));
  }
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  std::timed_mutex mutex_;
};

// A reader-writer mutex.
class ABSL_LOCKABLE SharedMutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  void lock_shared() ABSL_SHARED_LOCK_FUNCTION() { mutex_.lock_shared(); }
  void unlock_shared() ABSL_UNLOCK_FUNCTION() { mutex_.unlock_shared(); }

 private:
  std::shared_mutex mutex_;
};

// Holds any of the mutexes above exclusively until it is destroyed, except between Unlock() and
// Lock().
template <typename MutexType>
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(MutexType& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  // Takes over a lock that the caller holds.
  MutexLock(MutexType& mutex, std::adopt_lock_t adopt) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
      : lock_(mutex, adopt) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() = default;

  void Unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }

 private:
  std::unique_lock<MutexType> lock_;
};

// Holds a SharedMutex in shared mode until it is destroyed.
class ABSL_SCOPED_LOCKABLE ReaderMutexLock {
 public:
  explicit ReaderMutexLock(SharedMutex& mutex) ABSL_SHARED_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  ReaderMutexLock(const ReaderMutexLock&) = delete;
  ReaderMutexLock& operator=(const ReaderMutexLock&) = delete;
  ~ReaderMutexLock() ABSL_UNLOCK_FUNCTION() = default;

 private:
  std::shared_lock<SharedMutex> lock_;
};

// A condition variable. Each wait releases `mutex` until `is_done`, which runs under it, returns
// true. One that returns a bool can also end at `deadline` or on `stop`, and returns `is_done`'s
// last result.
class ConditionVariable {
 public:
  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

  template <typename Predicate>
  void Wait(Mutex& mutex, Predicate is_done) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    condition_.wait(mutex, is_done);
  }
  template <typename Predicate>
  bool Wait(Mutex& mutex, const std::stop_token& stop, Predicate is_done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    return condition_.wait(mutex, stop, is_done);
  }
  template <typename Predicate>
  bool WaitUntil(Mutex& mutex, Deadline deadline, Predicate is_done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    return condition_.wait_until(mutex, deadline, is_done);
  }
  template <typename Predicate>
  bool WaitUntil(Mutex& mutex, const std::stop_token& stop, Deadline deadline, Predicate is_done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    return condition_.wait_until(mutex, stop, deadline, is_done);
  }

 private:
  std::condition_variable_any condition_;
};

// Returns false, at once, if `stop` is requested before `duration` has passed.
inline bool SleepFor(Clock::duration duration, const std::stop_token& stop) {
  Mutex mutex;
  const MutexLock lock(mutex);
  return !ConditionVariable().WaitUntil(mutex, stop, Clock::now() + duration,
                                        [&stop] { return stop.stop_requested(); });
}

}  // namespace fieldstone
