#include "report/event_log.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <ctime>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/report/sink_fixture.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using testing::AllOf;
using testing::HasSubstr;

BirthEvent birth_in(std::string op) {
  return {{.op = std::move(op)}};
}

class EventLogTest : public SinkTest {
 protected:
  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
      if (entry.path().extension() == ".jsonl") found.push_back(entry.path());
    }
    return found;
  }

  // Throws on a line that is not whole.
  std::vector<Json> events(const std::string& kind) const {
    std::vector<Json> found;
    for (const fs::path& file : files()) {
      for (const std::string& line : lines_of(file)) {
        const Json event = Json::parse(line);
        if (event.at("event") == kind) found.push_back(event);
      }
    }
    return found;
  }

  // Returns the status, as waitpid() gives it.
  static int in_child(const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      work();
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }
};

TEST_F(EventLogTest, MakesItsFoldersAtTheFirstEvent) {
  EventLog log(folder_ / "a/b");
  EXPECT_TRUE(fs::is_empty(folder_));
  log.write(birth_in("bad\xff\nname"));

  ASSERT_EQ(files().size(), 1);
  EXPECT_THAT(files()[0].string(), HasSubstr("a/b/nanwatch."));
  const Json event = events("birth").at(0);
  EXPECT_EQ(event.at("schema"), 1);
  EXPECT_EQ(event.at("pid"), getpid());
  EXPECT_EQ(event.at("rank"), 0);
  EXPECT_NEAR(event.at("time").get<double>(), std::time(nullptr), 600);
  EXPECT_EQ(event.at("op"), "bad\ufffd\nname");
}

TEST_F(EventLogTest, TakesItsRankFromTheInnermostLauncher) {
  EXPECT_EQ(launcher_rank(), std::nullopt);
  int rank = 0;
  for (const char* variable :
       {"SLURM_PROCID", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "HOROVOD_RANK", "PADDLE_TRAINER_ID", "RANK"}) {
    setenv(variable, "-1", 1);
    EXPECT_EQ(launcher_rank().value_or(0), rank) << variable;
    setenv(variable, std::to_string(++rank).c_str(), 1);
    EXPECT_EQ(launcher_rank(), rank) << variable;
  }
  EventLog(folder_).write(BirthEvent{});
  EXPECT_EQ(events("birth").at(0).at("rank"), rank);
}

TEST_F(EventLogTest, AChildForkedAmidWritesGetsItsOwnFileWhichSurvivesAKill) {
  constexpr size_t kChildren = 8;
  EventLog log(folder_);
  log.write(UnknownEvent{"parent"});
  std::jthread busy([&](const std::stop_token& stop) {
    for (int i = 0; i < 3000 && !stop.stop_requested(); ++i) log.write(UnknownEvent{"parent"});
  });
  for (size_t i = 0; i < kChildren; ++i) {
    const int status = in_child([&] {
      log.write(UnknownEvent{"child"});
      kill(getpid(), SIGKILL);
    });
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
  }
  busy = {};
  EXPECT_EQ(files().size(), kChildren + 1);
  EXPECT_EQ(events("child").size(), kChildren);
}

TEST_F(EventLogTest, DoesNotFollowALinkOrJoinAnEarlierRunOfTheSameName) {
  EventLog(folder_).write(UnknownEvent{"first"});
  const fs::path name = files().at(0);
  fs::rename(name, folder_ / "target");
  fs::create_symlink("target", name);

  EventLog(folder_).write(UnknownEvent{"second"});
  EXPECT_EQ(lines_of(folder_ / "target").size(), 1);
  EXPECT_EQ(events("second").size(), 1);
}

TEST_F(EventLogTest, AFloodLeavesRoomForFindingsAndIsCounted) {
  EventLog log(folder_, 1000);
  for (int i = 0; i < 100; ++i) log.write(BirthEvent{});
  log.write(FindingEvent{.origin = birth_in(std::string(1500, 'x'))});
  log.write(SummaryEvent{.launches = 100});

  EXPECT_LT(fs::file_size(files().at(0)), 4000);
  EXPECT_EQ(events("log_full").size(), 1);
  EXPECT_EQ(events("finding").size(), 1);
  EXPECT_EQ(events("summary").at(0).at("left_out"), 100 - events("birth").size());
}

TEST_F(EventLogTest, AFailureWarnsOnceAndLaterLinesAreStillTried) {
  std::ofstream(folder_ / "blocker") << "a file";
  EventLog log(folder_ / "blocker/logs");
  testing::internal::CaptureStderr();
  errno = EDOM;
  log.write(BirthEvent{});
  log.write(BirthEvent{});
  EXPECT_EQ(errno, EDOM);
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_THAT(said, AllOf(HasSubstr("blocker/logs"), HasSubstr("Not a directory")));
  EXPECT_EQ(std::ranges::count(said, '\n'), 1);

  fs::remove(folder_ / "blocker");
  log.write(SummaryEvent{});
  EXPECT_EQ(events("summary").at(0).at("left_out"), 2);
}

TEST_F(EventLogTest, AFileSizeLimitLeavesWholeLinesAndALiveProgram) {
  const int status = in_child([&] {
    close(STDERR_FILENO);
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    EventLog log(folder_);
    for (int i = 0; i < 10; ++i) log.write(birth_in(std::string(200, 'x')));
  });
  EXPECT_EQ(status, 0);
  EXPECT_THAT(events("birth").size(), AllOf(testing::Gt(0), testing::Lt(10)));
}

TEST_F(EventLogTest, KeepsItsOwnFileWhateverTheProgramDoesWithDescriptorsAndFolders) {
  const int status = in_child([&] {
    fs::current_path(folder_);
    EventLog log("logs");
    fs::current_path("/");
    close(STDOUT_FILENO);
    log.write(BirthEvent{});
    if (fcntl(STDOUT_FILENO, F_GETFD) != -1) _exit(1);
    const int theirs = open((folder_ / "theirs").c_str(), O_WRONLY | O_CREAT, 0600);
    for (int descriptor = 3; descriptor < 32; ++descriptor) dup2(theirs, descriptor);
    log.write(BirthEvent{});
  });
  EXPECT_EQ(status, 0);
  EXPECT_EQ(fs::file_size(folder_ / "theirs"), 0);
  EXPECT_EQ(files().size(), 1);
  EXPECT_EQ(events("birth").size(), 2);
}

}  // namespace
}  // namespace nanwatch
