import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs one command and prints its result as JSON. */
public final class LuceneDriver {
  private static final String USAGE =
      """
      usage: LuceneDriver COMMAND
        index DIR CORPUS THREADS    four fields with positions and stored text, timed
        build DIR CORPUS joined|fields|positions
        reorder DIR SOURCE_DIR
        hits DIR QUERIES
        bench DIR QUERIES WARMUP K THREADS
        stop-words""";

  private LuceneDriver() {}

  public static void main(String[] args) throws Exception {
    Object result = run(args);
    try (JsonGenerator json = new JsonFactory().createGenerator(System.out)) {
      write(result, json);
    }
  }

  private static Object run(String[] args) throws Exception {
    return switch (args.length == 0 ? "" : args[0]) {
      case "index" -> Indexing.timed(Path.of(args[1]), Path.of(args[2]), Integer.parseInt(args[3]));
      case "build" -> Indexing.build(Path.of(args[1]), Path.of(args[2]), args[3]);
      case "reorder" -> Indexing.reorder(Path.of(args[1]), Path.of(args[2]));
      case "hits" -> {
        Searching searching = new Searching(Path.of(args[1]));
        List<List<String>> hits = new ArrayList<>();
        for (String text : readQueries(args[2])) {
          hits.add(searching.topTenIds(text));
        }
        yield hits;
      }
      case "bench" -> {
        Searching searching = new Searching(Path.of(args[1]));
        List<String> queries = readQueries(args[2]);
        int k = Integer.parseInt(args[4]);
        int threads = Integer.parseInt(args[5]);
        searching.warmUp(readQueries(args[3]), k, threads);
        yield searching.time(queries, k, threads);
      }
      case "stop-words" ->
          English.snowballStopWords().stream().map(word -> new String((char[]) word)).toList();
      default -> throw new IllegalArgumentException(USAGE);
    };
  }

  private static List<String> readQueries(String log) throws IOException {
    return Files.readAllLines(Path.of(log)).stream().map(line -> line.split("\t", 2)[1]).toList();
  }

  private static void write(Object value, JsonGenerator json) throws IOException {
    switch (value) {
      case List<?> list -> {
        json.writeStartArray();
        for (Object item : list) {
          write(item, json);
        }
        json.writeEndArray();
      }
      case Map<?, ?> map -> {
        json.writeStartObject();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
          json.writeFieldName(entry.getKey().toString());
          write(entry.getValue(), json);
        }
        json.writeEndObject();
      }
      default -> json.writeObject(value);
    }
  }
}
