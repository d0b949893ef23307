import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

final class Threads {
  private Threads() {}

  /** Runs {@code work} on {@code count} threads, waits for all and rethrows the first failure. */
  static void run(int count, Callable<Void> work) throws Exception {
    try (ExecutorService pool = Executors.newFixedThreadPool(count)) {
      for (Future<Void> result : pool.invokeAll(Collections.nCopies(count, work))) {
        result.get();
      }
    }
  }
}
