import fieldstone.v1.DocumentOuterClass.DocumentView;
import fieldstone.v1.DocumentOuterClass.UpsertDocumentsRequest;
import fieldstone.v1.DocumentServiceGrpc;
import fieldstone.v1.Search.SearchRequest;
import fieldstone.v1.SearchServiceGrpc;
import io.grpc.Channel;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.UUID;

/** Writes three documents to the collection birds-java, and searches them. */
public final class Birds {
  private static final String COLLECTION = "birds-java";
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final List<String> BIRDS =
      """
      {"id": "heron", "title": "Grey heron", "body": "Stands still in shallow water, hunting fish."}
      {"id": "osprey", "title": "Osprey, the fish hawk", "body": "Dives feet first."}
      {"id": "swift", "title": "Common swift", "body": "Eats and sleeps on the wing."}
      """
          .lines()
          .toList();

  private Birds() {}

  private static ManagedChannel connect(String address, File ca, String key) throws IOException {
    var headers = new Metadata();
    headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + key);
    var tls = TlsChannelCredentials.newBuilder().trustManager(ca).build();
    return Grpc.newChannelBuilder(address, tls)
        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
        .build();
  }

  private static void upsert(Channel channel) throws IOException {
    // The request id makes it safe to send this request again.
    var request =
        UpsertDocumentsRequest.newBuilder()
            .setCollection(COLLECTION)
            .setRequestId(UUID.randomUUID().toString())
            .setWaitUntilSearchable(true);
    BIRDS.forEach(bird -> request.addDocumentsBuilder().setJson(bird));
    var documents = DocumentServiceGrpc.newBlockingStub(channel).withDeadlineAfter(TIMEOUT);
    for (var result : documents.upsertDocuments(request.build()).getResultsList()) {
      if (result.hasError()) {
        throw new IOException(result.getId() + " was refused: " + result.getError().getMessage());
      }
    }
  }

  private static void search(Channel channel, String query) {
    var request =
        SearchRequest.newBuilder()
            .setCollection(COLLECTION)
            .setQuery(query)
            .setView(DocumentView.DOCUMENT_VIEW_FIELDS);
    var searcher = SearchServiceGrpc.newBlockingStub(channel).withDeadlineAfter(TIMEOUT);
    for (var hit : searcher.search(request.build()).getHitsList()) {
      var title = hit.getDocument().getFields().getFieldsOrThrow("title").getStringValue();
      System.out.printf(Locale.ROOT, "%.3f %s: %s%n", hit.getScore(), hit.getId(), title);
    }
  }

  private static void run(String address, File ca, String key, String query) throws IOException {
    var channel = connect(address, ca, key);
    try {
      upsert(channel);
      search(channel, query);
    } finally {
      channel.shutdownNow();
    }
  }

  public static void main(String[] args) {
    var key = System.getenv("FIELDSTONE_API_KEY");
    if (args.length != 3 || key == null) {
      System.err.println("usage: FIELDSTONE_API_KEY=KEY run HOST:PORT CA_FILE QUERY");
      System.exit(1);
    }
    try {
      run(args[0], new File(args[1]), key, args[2]);
    } catch (IOException | StatusRuntimeException error) {
      System.err.println(error.getMessage());
      System.exit(1);
    }
  }
}
