import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.FieldType;
import org.apache.lucene.document.StoredField;
import org.apache.lucene.document.StringField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.CodecReader;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexOptions;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LogDocMergePolicy;
import org.apache.lucene.index.MergePolicy;
import org.apache.lucene.index.NoMergePolicy;
import org.apache.lucene.misc.index.BPIndexReorderer;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.FSDirectory;

/** Writes the timed index and the indexes that are searched. */
final class Indexing {
  static final String JOINED_FIELD = "text";

  private static final JsonFactory JSON = new JsonFactory();
  private static final int WARMUP_DOCUMENTS = 100_000;
  private static final int BUFFER_MB = 1024;

  private Indexing() {}

  /** Times four fields with positions and stored text, until committed and open for search. */
  static Map<String, Number> timed(Path folder, Path corpus, int threads) throws Exception {
    writeFull(folder.resolve("warmup"), corpus, threads, WARMUP_DOCUMENTS);
    System.gc();
    return writeFull(folder.resolve("timed"), corpus, threads, Long.MAX_VALUE);
  }

  /** Writes one segment, in corpus order, which helps pruning. */
  static Map<String, Number> build(Path folder, Path corpus, String layout) throws Exception {
    boolean joined = !layout.equals("fields");
    FieldType type = new FieldType(TextField.TYPE_NOT_STORED);
    if (!layout.equals("positions")) {
      type.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
    }
    BiFunction<String, String, Field> toField =
        (name, text) ->
            name.equals("id")
                ? new StoredField(name, text)
                : new Field(joined ? JOINED_FIELD : name, text, type);
    try (IndexWriter writer = create(folder, new LogDocMergePolicy())) {
      addAll(writer, corpus, 1, Long.MAX_VALUE, toField);
      writer.forceMerge(1);
      return Map.of("documents", writer.getDocStats().numDocs);
    }
  }

  /** Copies a one-segment index with its documents reordered by recursive graph bisection. */
  static Map<String, Number> reorder(Path folder, Path source) throws IOException {
    try (Directory directory = FSDirectory.open(source);
        DirectoryReader reader = DirectoryReader.open(directory);
        IndexWriter writer = create(folder, NoMergePolicy.INSTANCE)) {
      CodecReader segment = (CodecReader) reader.leaves().getFirst().reader();
      BPIndexReorderer reorderer = new BPIndexReorderer();
      reorderer.setRAMBudgetMB(BUFFER_MB);
      writer.addIndexes(reorderer.reorder(segment, writer.getDirectory(), null));
      return Map.of("documents", writer.getDocStats().numDocs);
    }
  }

  private static Map<String, Number> writeFull(Path folder, Path corpus, int threads, long limit)
      throws Exception {
    BiFunction<String, String, Field> toField =
        (name, text) ->
            name.equals("id")
                ? new StringField(name, text, Field.Store.YES)
                : new TextField(name, text, Field.Store.YES);
    long start = System.nanoTime();
    try (IndexWriter writer = create(folder, NoMergePolicy.INSTANCE)) {
      addAll(writer, corpus, threads, limit, toField);
      writer.commit();
      try (DirectoryReader reader = DirectoryReader.open(writer)) {
        return Map.of("documents", reader.numDocs(), "seconds", (System.nanoTime() - start) / 1e9);
      }
    }
  }

  private static IndexWriter create(Path folder, MergePolicy merges) throws IOException {
    IndexWriterConfig config =
        new IndexWriterConfig(new English())
            .setRAMBufferSizeMB(BUFFER_MB)
            .setUseCompoundFile(false)
            .setMergePolicy(merges);
    return new IndexWriter(FSDirectory.open(folder), config);
  }

  private static void addAll(
      IndexWriter writer,
      Path corpus,
      int threads,
      long limit,
      BiFunction<String, String, Field> toField)
      throws Exception {
    AtomicLong taken = new AtomicLong();
    try (BufferedReader lines = Files.newBufferedReader(corpus)) {
      Threads.run(
          threads,
          () -> {
            String line;
            while (taken.getAndIncrement() < limit && (line = lines.readLine()) != null) {
              writer.addDocument(parse(line, toField));
            }
            // A commit alone would flush every thread's buffer on one core.
            writer.flushNextBuffer();
            return null;
          });
    }
  }

  private static List<Field> parse(String line, BiFunction<String, String, Field> toField)
      throws IOException {
    List<Field> fields = new ArrayList<>();
    try (JsonParser parser = JSON.createParser(line)) {
      String name = null;
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        if (token == JsonToken.FIELD_NAME) {
          name = parser.currentName();
        } else if (token == JsonToken.VALUE_STRING) {
          fields.add(toField.apply(name, parser.getText()));
        }
      }
    }
    return fields;
  }
}
