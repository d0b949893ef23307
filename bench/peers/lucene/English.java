import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.CharArraySet;
import org.apache.lucene.analysis.LowerCaseFilter;
import org.apache.lucene.analysis.StopFilter;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.Tokenizer;
import org.apache.lucene.analysis.WordlistLoader;
import org.apache.lucene.analysis.snowball.SnowballFilter;
import org.apache.lucene.analysis.standard.StandardTokenizer;
import org.tartarus.snowball.ext.EnglishStemmer;

/** Unicode word breaking, lower case, optional stop words and the Snowball English stemmer. */
final class English extends Analyzer {
  private final CharArraySet stopWords;

  English() {
    this(CharArraySet.EMPTY_SET);
  }

  English(CharArraySet stopWords) {
    this.stopWords = stopWords;
  }

  static CharArraySet snowballStopWords() throws IOException {
    try (InputStream list = SnowballFilter.class.getResourceAsStream("english_stop.txt")) {
      return WordlistLoader.getSnowballWordSet(list, StandardCharsets.UTF_8);
    }
  }

  /** Keeps a phrase from spanning two values. */
  @Override
  public int getPositionIncrementGap(String field) {
    return 1;
  }

  @Override
  protected TokenStreamComponents createComponents(String field) {
    Tokenizer tokenizer = new StandardTokenizer();
    TokenStream words = new LowerCaseFilter(tokenizer);
    if (!stopWords.isEmpty()) {
      words = new StopFilter(words, stopWords);
    }
    return new TokenStreamComponents(tokenizer, new SnowballFilter(words, new EnglishStemmer()));
  }
}
