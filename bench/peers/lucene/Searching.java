import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.tokenattributes.TermToBytesRefAttribute;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.FieldInfos;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.CombinedFieldQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.search.TopScoreDocCollectorManager;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.BytesRef;

/**
 * Searches a one-field index with BM25, or a four-field one with CombinedFieldQuery. Queries have
 * operators if the index has positions.
 */
final class Searching {
  private static final long WARMUP_ROUND_NANOS = 1_000_000_000L;
  private static final int WARMUP_BATCH = 1000;
  private static final int MAX_WARMUP_ROUNDS = 60;
  private static final int QUIET_ROUNDS = 2;
  private static final long QUIET_COMPILER_MILLIS = 30;

  private final Analyzer withoutStopWords = new English(English.snowballStopWords());
  private final Analyzer withStopWords = new English();
  private final IndexSearcher searcher;
  private final boolean joined;
  private final boolean operators;

  Searching(Path folder) throws IOException {
    MMapDirectory directory = new MMapDirectory(folder);
    directory.setPreload(MMapDirectory.ALL_FILES);
    DirectoryReader reader = DirectoryReader.open(directory);
    FieldInfos fields = FieldInfos.getMergedFieldInfos(reader);
    joined = fields.fieldInfo(Indexing.JOINED_FIELD) != null;
    operators = fields.hasProx();
    searcher = new IndexSearcher(reader);
    searcher.setQueryCache(null);
  }

  List<String> topTenIds(String text) throws IOException {
    List<String> ids = new ArrayList<>();
    for (ScoreDoc hit : search(text, 10)) {
      ids.add(searcher.storedFields().document(hit.doc).get("id"));
    }
    return ids;
  }

  /** Repeats {@code queries} until the JIT compiler has next to nothing left to do. */
  void warmUp(List<String> queries, int k, int threads) throws Exception {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    int next = 0;
    int quiet = 0;
    for (int round = 0; round < MAX_WARMUP_ROUNDS && quiet < QUIET_ROUNDS; round++) {
      long compiledBefore = compiler.getTotalCompilationTime();
      for (long start = System.nanoTime(); System.nanoTime() - start < WARMUP_ROUND_NANOS; ) {
        // Through time(), so that the timed loop itself is compiled too.
        int end = Math.min(next + WARMUP_BATCH, queries.size());
        time(queries.subList(next, end), k, threads);
        next = end % queries.size();
      }
      long compiled = compiler.getTotalCompilationTime() - compiledBefore;
      quiet = compiled <= QUIET_COMPILER_MILLIS ? quiet + 1 : 0;
    }
  }

  /** Runs each query once, and names the figures as {@code fieldstone bench --json} does. */
  Map<String, Number> time(List<String> queries, int k, int threads) throws Exception {
    int count = queries.size();
    long[] nanos = new long[count];
    AtomicInteger next = new AtomicInteger();
    long start = System.nanoTime();
    Threads.run(
        threads,
        () -> {
          for (int i = next.getAndIncrement(); i < count; i = next.getAndIncrement()) {
            long sent = System.nanoTime();
            search(queries.get(i), k);
            nanos[i] = System.nanoTime() - sent;
          }
          return null;
        });
    double seconds = (System.nanoTime() - start) / 1e9;
    Arrays.sort(nanos);
    return Map.of(
        "queries", count,
        "qps", count / seconds,
        "meanUs", Arrays.stream(nanos).sum() / 1e3 / count,
        "p50Us", nanos[count / 2] / 1e3,
        "p99Us", nanos[(int) (count * 99L / 100)] / 1e3);
  }

  private ScoreDoc[] search(String text, int k) throws IOException {
    Query query = operators ? withOperators(text) : anyWord(text);
    // A hit-count threshold of k lets pruning start as soon as the queue is full.
    return searcher.search(query, new TopScoreDocCollectorManager(k, k)).scoreDocs;
  }

  private Query anyWord(String text) throws IOException {
    List<BytesRef> terms = terms(withoutStopWords, text);
    if (terms.isEmpty()) {
      terms = terms(withStopWords, text);
    }
    if (terms.size() == 1) {
      return termQuery(terms.getFirst());
    }
    BooleanQuery.Builder any = new BooleanQuery.Builder();
    for (BytesRef term : terms) {
      any.add(termQuery(term), BooleanClause.Occur.SHOULD);
    }
    return any.build();
  }

  /** Reads +required and -excluded words, required "phrases", and optional words. */
  private Query withOperators(String text) throws IOException {
    BooleanQuery.Builder query = new BooleanQuery.Builder();
    String[] pieces = text.split("\"");
    for (int i = 0; i < pieces.length; i++) {
      if (i % 2 == 1) {
        addPhrase(query, pieces[i], BooleanClause.Occur.MUST);
        continue;
      }
      for (String word : pieces[i].split(" ")) {
        if (word.startsWith("+")) {
          addPhrase(query, word, BooleanClause.Occur.MUST);
        } else if (word.startsWith("-")) {
          addPhrase(query, word, BooleanClause.Occur.MUST_NOT);
        } else if (!word.isEmpty()) {
          for (BytesRef term : terms(withoutStopWords, word)) {
            query.add(termQuery(term), BooleanClause.Occur.SHOULD);
          }
        }
      }
    }
    return query.build();
  }

  private void addPhrase(BooleanQuery.Builder query, String text, BooleanClause.Occur occur)
      throws IOException {
    List<BytesRef> terms = terms(withStopWords, text);
    if (terms.size() == 1) {
      query.add(termQuery(terms.getFirst()), occur);
    } else if (!terms.isEmpty()) {
      query.add(new PhraseQuery(Indexing.JOINED_FIELD, terms.toArray(BytesRef[]::new)), occur);
    }
  }

  private static List<BytesRef> terms(Analyzer analyzer, String text) throws IOException {
    List<BytesRef> terms = new ArrayList<>();
    try (TokenStream tokens = analyzer.tokenStream(Indexing.JOINED_FIELD, text)) {
      TermToBytesRefAttribute term = tokens.getAttribute(TermToBytesRefAttribute.class);
      tokens.reset();
      while (tokens.incrementToken()) {
        terms.add(BytesRef.deepCopyOf(term.getBytesRef()));
      }
      tokens.end();
    }
    return terms;
  }

  private Query termQuery(BytesRef term) {
    if (joined) {
      return new TermQuery(new Term(Indexing.JOINED_FIELD, term));
    }
    return new CombinedFieldQuery.Builder(term)
        .addField("title", 5)
        .addField("summary", 1)
        .addField("headings", 2)
        .addField("body", 1)
        .build();
  }
}
