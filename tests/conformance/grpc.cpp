// Blocking calls through a generated stub, over shared channels, to a server on gRPC's own threads. The callers take
// turns as gRPC's poller, and its execution context is a thread_local. Protobuf's arenas keep a cache for each thread.
//
// A stop does not end gRPC's waits. So half of the calls hand it their deadline, and the others have to finish.

#include <echo.grpc.pb.h>
#include <google/protobuf/arena.h>
#include <grpcpp/grpcpp.h>

#include <thread>
#include <vector>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/this_thread.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

class EchoService : public Echo::Service {
  grpc::Status Once(grpc::ServerContext* /*context*/, const Note* request, Note* reply) override {
    std::this_thread::sleep_for(std::chrono::microseconds(request->delay_microseconds()));
    *reply = *request;
    return grpc::Status::OK;
  }

  grpc::Status Twice(grpc::ServerContext* /*context*/, const Note* request,
                     grpc::ServerWriter<Note>* replies) override {
    replies->Write(*request);
    std::this_thread::sleep_for(std::chrono::microseconds(request->delay_microseconds()));
    replies->Write(*request);
    return grpc::Status::OK;
  }
};

class Grpc : public Workload {
 public:
  Grpc() {
    int port = 0;
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
    server_ = builder.RegisterService(&service_).BuildAndStart();
    check(server_ != nullptr && port != 0, "the server starts");

    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // a connection for each channel
    for (std::unique_ptr<Echo::Stub>& stub : stubs_) {
      stub = Echo::NewStub(grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(port),
                                                     grpc::InsecureChannelCredentials(), arguments));
    }
  }

  void perform(const Call& call) override {
    google::protobuf::Arena arena;
    Note& request = *google::protobuf::Arena::CreateMessage<Note>(&arena);
    Note& reply = *google::protobuf::Arena::CreateMessage<Note>(&arena);
    request.set_text(call.text());
    request.set_delay_microseconds(call.delay.count());

    grpc::ClientContext context;
    const bobbin::Deadline deadline = call.choice % 2 == 0 ? bobbin::this_thread::deadline() : bobbin::kNever;
    if (deadline != bobbin::kNever) context.set_deadline(std::chrono::system_clock::now() + (deadline - bobbin::now()));

    Echo::Stub& stub = *stubs_.at(call.place % stubs_.size());
    if (call.choice / 2 % 2 == 0) {
      check_status(stub.Once(&context, request, &reply), deadline);
      check_equal(reply.text(), call.text());
    } else {
      const std::unique_ptr<grpc::ClientReader<Note>> replies = stub.Twice(&context, request);
      int count = 0;
      for (; replies->Read(&reply); ++count) check_equal(reply.text(), call.text());
      check_status(replies->Finish(), deadline);
      check(count == 2, "the stream has both replies");
    }
  }

 private:
  static void check_status(const grpc::Status& status, bobbin::Deadline deadline) {
    // gRPC's clock may be a little ahead of the stop, which ends this sleep.
    if (status.error_code() == grpc::DEADLINE_EXCEEDED && deadline != bobbin::kNever) {
      bobbin::this_thread::sleep_until(bobbin::kNever);
    }
    check(status.ok(), "the status is OK, not " + std::to_string(status.error_code()) + ' ' + status.error_message());
  }

  EchoService service_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::unique_ptr<Echo::Stub>> stubs_{4};
};

}  // namespace
}  // namespace conformance

int main() {
  const std::string protobuf = google::protobuf::internal::VersionString(GOOGLE_PROTOBUF_VERSION);
  return conformance::run<conformance::Grpc>(
      {.library = "gRPC " + grpc::Version() + " with protobuf " + protobuf, .max_copies = 500});
}
