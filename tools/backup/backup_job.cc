#include "tools/backup/backup_job.h"

#include <chrono>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/deadline.h"
#include "common/base/status_macros.h"

namespace fieldstone::backup {
namespace {

constexpr std::chrono::seconds kRenewalInterval{30};

// The leases of the shards that remain to be copied. Only progress renews them, so those of a
// stalled backup expire.
class LeaseSet {
 public:
  explicit LeaseSet(BackupClient& source) : source_(source) {}
  ~LeaseSet() { ReleaseFirst(renewal_request_.leases_size()); }

  void Add(const v1::BackupLease& lease) { *renewal_request_.add_leases() = lease; }
  const v1::BackupLease& first() const { return renewal_request_.leases(0); }

  // Releases the first `count` leases.
  void ReleaseFirst(int count) {
    if (count == 0) return;
    auto& leases = *renewal_request_.mutable_leases();
    v1::EndBackupRequest request;
    request.mutable_leases()->Add(leases.begin(), leases.begin() + count);
    leases.DeleteSubrange(0, count);
    source_.EndBackup(request).IgnoreError();  // They expire anyway.
  }

  void RenewIfDue() {
    if (Clock::now() < last_renewal_time_ + kRenewalInterval) return;
    source_.RenewBackup(renewal_request_).IgnoreError();  // A lost lease fails the next read.
    last_renewal_time_ = Clock::now();
  }

 private:
  BackupClient& source_;
  v1::RenewBackupRequest renewal_request_;
  Deadline last_renewal_time_ = Clock::now();
};

class BackupJob {
 public:
  BackupJob(BackupClient& source, const Repository& repository, const BackupOptions& options)
      : source_(source), repository_(repository), options_(options), leases_(source) {}

  absl::StatusOr<Generation> Run() {
    RETURN_IF_ERROR(ReadPreviousGenerations());
    RETURN_IF_ERROR(BeginBackup());
    for (Generation::Shard& shard : *generation_.mutable_shards()) {
      for (Generation::File& file : *shard.mutable_files()) {
        if (!TryReuseTable(file)) RETURN_IF_ERROR(DownloadFile(file));
        completed_bytes_ += file.size_bytes();
      }
      leases_.ReleaseFirst(1);
    }
    RETURN_IF_ERROR(repository_.Commit(generation_));
    return generation_;
  }

 private:
  absl::Status ReadPreviousGenerations() {
    ASSIGN_OR_RETURN(const std::vector<int> numbers, repository_.ListGenerationNumbers());
    for (const int number : numbers) {
      absl::StatusOr<Generation> previous = repository_.ReadGeneration(number);
      if (!previous.ok()) {
        options_.on_warning(std::string(previous.status().message()));
        continue;
      }
      for (const Generation::Shard& shard : previous->shards()) {
        for (const Generation::File& file : shard.files()) {
          if (!file.table_id().empty()) tables_by_id_[file.table_id()] = file;
        }
      }
      previous_generation_ = *std::move(previous);
    }
    return absl::OkStatus();
  }

  absl::Status BeginBackup() {
    v1::BeginBackupRequest request;
    for (const Generation::Shard& shard : previous_generation_.shards()) {
      if (!shard.replica().empty()) request.add_preferred_replicas(shard.replica());
    }
    generation_.set_begin_time(
        absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()));
    ASSIGN_OR_RETURN(const v1::BeginBackupResponse response,
                     Retrying(options_.retry, [&] { return source_.BeginBackup(request); }));

    generation_.set_deployment_id(response.deployment_id());
    *generation_.mutable_collections() = response.collections();
    for (const v1::ShardFiles& shard_files : response.shards()) {
      leases_.Add(shard_files.lease());
      Generation::Shard& shard = *generation_.add_shards();
      shard.set_replica(shard_files.lease().replica());
      shard.set_storage_format(shard_files.storage_format());
      for (const v1::BackupFile& source_file : shard_files.files()) {
        Generation::File& file = *shard.add_files();
        file.set_name(source_file.name());
        file.set_size_bytes(source_file.size_bytes());
        file.set_table_id(source_file.table_id());
      }
    }
    if (const absl::Status status = ValidateFileNames(generation_); !status.ok()) {
      return absl::DataLossError(
          absl::StrCat("the server's file list is invalid: ", status.message()));
    }
    if (previous_generation_.number() != 0 &&
        previous_generation_.deployment_id() != response.deployment_id()) {
      options_.on_warning(
          absl::StrCat("generation ", previous_generation_.number(), " is of another deployment"));
    }
    total_bytes_ = GetTotalBytes(generation_);
    return absl::OkStatus();
  }

  bool TryReuseTable(Generation::File& file) {
    const auto stored = tables_by_id_.find(file.table_id());
    if (stored == tables_by_id_.end() || stored->second.size_bytes() != file.size_bytes())
      return false;
    uint64_t bytes_read = 0;
    const absl::Status status = repository_.ReadFile(stored->second, [&](std::string_view bytes) {
      ReportProgress(bytes_read += bytes.size());
      return absl::OkStatus();
    });
    if (!status.ok()) {
      options_.on_warning(absl::StrCat(status.message(), "; it will be sent again"));
      return false;
    }
    file.set_checksum(stored->second.checksum());
    return true;
  }

  absl::Status DownloadFile(Generation::File& file) {
    const v1::BackupLease& lease = leases_.first();
    v1::ReadBackupFileRequest request;
    *request.mutable_lease() = lease;
    request.set_name(file.name());
    const auto download = [&](const ChunkConsumer& consume) -> absl::StatusOr<std::string> {
      std::string checksum;
      uint64_t bytes_read = 0;
      RETURN_IF_ERROR(source_.ReadBackupFile(request, [&](const v1::ReadBackupFileResponse& part) {
        checksum = part.chunk().checksum();
        ReportProgress(bytes_read += part.chunk().data().size());
        return consume(part.chunk().data());
      }));
      return checksum;
    };
    generation_.set_sent_bytes(generation_.sent_bytes() + file.size_bytes());
    absl::Status status =
        Retrying(options_.retry, [&] { return repository_.AddFile(file, download); });
    if (!absl::IsDataLoss(status)) return status;
    return absl::DataLossError(absl::StrCat("shard ", lease.shard(),
                                            lease.replica().empty() ? "" : " at ", lease.replica(),
                                            ": ", status.message()));
  }

  void ReportProgress(uint64_t file_offset) {
    leases_.RenewIfDue();
    options_.on_progress(completed_bytes_ + file_offset, total_bytes_);
  }

  BackupClient& source_;
  const Repository& repository_;
  const BackupOptions& options_;
  LeaseSet leases_;

  // The newest readable generation, and the tables of all earlier generations.
  Generation previous_generation_;
  std::map<std::string, Generation::File> tables_by_id_;

  Generation generation_;
  uint64_t completed_bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

}  // namespace

absl::StatusOr<Generation> CreateBackup(BackupClient& source, const Repository& repository,
                                        const BackupOptions& options) {
  return BackupJob(source, repository, options).Run();
}

}  // namespace fieldstone::backup
