import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Restricts the topics named "managed-*" and "locked-*", as a managed Kafka service may. */
public class ManagedPolicy implements CreateTopicPolicy, AlterConfigPolicy {
  @Override
  public void validate(CreateTopicPolicy.RequestMetadata request) {
    Map<String, String> settings = request.configs();
    long messageBytes = Long.parseLong(settings.getOrDefault("max.message.bytes", "0"));
    long lag = Long.parseLong(settings.getOrDefault("max.compaction.lag.ms", "604800000"));
    if (request.topic().startsWith("managed-")
        && (messageBytes > 8388608
            || lag < 604800000
            || settings.containsKey("unclean.leader.election.enable"))) {
      throw new PolicyViolationException("a setting is not allowed");
    }
  }

  @Override
  public void validate(AlterConfigPolicy.RequestMetadata request) {
    // Kafka also calls this when it creates a topic, with the initial settings.
    if (request.resource().name().startsWith("locked-")
        && !Set.of("cleanup.policy").containsAll(request.configs().keySet())) {
      throw new PolicyViolationException("only cleanup.policy may be set");
    }
  }

  @Override
  public void configure(Map<String, ?> configs) {}

  @Override
  public void close() {}
}
