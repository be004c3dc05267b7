package revenant.detail;

import java.io.FileDescriptor;
import java.nio.file.Files;
import java.nio.file.Path;

/** Tells whether what goes to System.out or System.err can be read back from a file. */
final class StandardStreams {
  private record Stream(Object object, boolean isConsole) {}

  private static volatile Stream out = new Stream(null, false);
  private static volatile Stream err = out;

  private StandardStreams() {}

  /** Whether the receiver is one of the two, and leads to no file. */
  static boolean isConsole(Object receiver) {
    if (receiver == System.out) return (out = examine(receiver, out)).isConsole;
    return receiver == System.err && (err = examine(receiver, err)).isConsole;
  }

  private static Stream examine(Object stream, Stream known) {
    if (known.object == stream) return known;
    var graph = new ObjectGraph(false);
    graph.follow(stream);
    return new Stream(stream, graph.find(StandardStreams::mayBeFile, object -> true) == null);
  }

  private static boolean mayBeFile(Object object) {
    if (object == FileDescriptor.out) return Files.isRegularFile(Path.of("/proc/self/fd/1"));
    if (object == FileDescriptor.err) return Files.isRegularFile(Path.of("/proc/self/fd/2"));
    return object instanceof FileDescriptor;
  }
}
