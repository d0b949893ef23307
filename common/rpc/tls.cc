#include "common/rpc/tls.h"

#include <fcntl.h>
#include <grpc/grpc.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "common/rpc/file_watcher.h"

namespace fieldstone::rpc {
namespace {

namespace tls = grpc::experimental;

// An in-memory file whose contents are replaced atomically.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Empty before the first Replace().
  const std::string& path() const { return path_; }

  absl::Status Replace(const std::string& text) {
    const int next = memfd_create("tls", MFD_CLOEXEC);
    // gRPC detects a change during a read by the modification time, in seconds.
    const timespec version{.tv_sec = ++version_};
    const std::array times = {version, version};
    bool done = next >= 0 && write(next, text.data(), text.size()) == std::ssize(text) &&
                futimens(next, times.data()) == 0;
    if (descriptor_ < 0) {
      descriptor_ = next;
      path_ = absl::StrCat("/proc/self/fd/", next);
      done = done && access(path_.c_str(), R_OK) == 0;
    } else if (next >= 0) {
      done = done && dup3(next, descriptor_, O_CLOEXEC) >= 0;
      close(next);
    }
    if (done) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat("cannot keep certificates at ", path_, ": ",
                                                      std::generic_category().message(errno)));
  }

 private:
  int descriptor_ = -1;
  std::string path_;
  time_t version_ = 0;
};

// gRPC can watch files, but loads them without validation, and fails every handshake while a key
// and its certificate mismatch. So it watches in-memory copies of the last valid set.
class ReloadingTlsContext final : public TlsContext {
 public:
  explicit ReloadingTlsContext(Files files) : files_(std::move(files)) {}
  ~ReloadingTlsContext() override {
    if (std::exchange(provider_, nullptr)) grpc_shutdown();
  }

  absl::Status Start() {
    std::vector<std::string> paths = {files_.certificate, files_.private_key};
    if (is_mutual()) paths.push_back(files_.authorities);
    ASSIGN_OR_RETURN(watcher_, FileWatcher::Start(std::move(paths), [this](const auto& contents) {
                       return LoadContents(contents);
                     }));
    return absl::OkStatus();
  }

  bool is_mutual() const override { return !files_.authorities.empty(); }

  std::shared_ptr<const TlsIdentity> identity() const override {
    const MutexLock lock(mutex_);
    return identity_;
  }

  std::shared_ptr<grpc::ServerCredentials> MakeServerCredentials() const override {
    tls::TlsServerCredentialsOptions options(GetProvider());
    options.watch_identity_key_cert_pairs();
    if (is_mutual()) {
      options.watch_root_certs();
      options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    }
    return tls::TlsServerCredentials(options);
  }

  std::shared_ptr<grpc::ChannelCredentials> MakeChannelCredentials() const override {
    tls::TlsChannelCredentialsOptions options;
    options.set_certificate_provider(GetProvider());
    options.watch_identity_key_cert_pairs();
    options.watch_root_certs();
    return tls::TlsCredentials(options);
  }

 private:
  absl::Status LoadContents(const std::vector<std::string>& contents) {
    ASSIGN_OR_RETURN(TlsIdentity identity, ParseIdentity({files_.certificate, contents[0]},
                                                         {files_.private_key, contents[1]}));
    if (is_mutual()) {
      ASSIGN_OR_RETURN(const auto roots, ParseCertificates({files_.authorities, contents[2]}));
      RETURN_IF_ERROR(authorities_copy_.Replace(roots));
    }
    RETURN_IF_ERROR(identity_copy_.Replace(identity.certificates + identity.private_key));
    const MutexLock lock(mutex_);
    identity_ = std::make_shared<const TlsIdentity>(std::move(identity));
    return absl::OkStatus();
  }

  std::shared_ptr<tls::CertificateProviderInterface> GetProvider() const {
    const MutexLock lock(mutex_);
    if (!provider_) {
      grpc_init();
      provider_ = std::make_shared<tls::FileWatcherCertificateProvider>(
          identity_copy_.path(), identity_copy_.path(), authorities_copy_.path(),
          /*refresh_interval_sec=*/1);
    }
    return provider_;
  }

  const Files files_;
  MemoryFile identity_copy_;
  MemoryFile authorities_copy_;
  mutable Mutex mutex_;
  std::shared_ptr<const TlsIdentity> identity_ ABSL_GUARDED_BY(mutex_);
  mutable std::shared_ptr<tls::CertificateProviderInterface> provider_ ABSL_GUARDED_BY(mutex_);
  // Last, because its thread uses the others.
  std::unique_ptr<FileWatcher> watcher_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const TlsContext>> TlsContext::Load(const Files& files) {
  auto tls = std::make_shared<ReloadingTlsContext>(files);
  RETURN_IF_ERROR(tls->Start());
  return tls;
}

}  // namespace fieldstone::rpc
