#include "runtime/format.h"

#include "runtime/description.h"
#include "runtime/executor.h"
#include "runtime/file.h"
#include "runtime/fixtures.h"

namespace intarsia::runtime::fixtures {
namespace {

using testing::ElementsAre;

class Format : public WithFolder {
 protected:
  std::filesystem::path path() const { return folder_ / "model.intarsia"; }

  std::string saved_example() const {
    save_program(example_program(), path());
    return read_text(path());
  }

  /// A function that loads a file with these contents.
  auto loading(const std::string& contents) const {
    write_text(path(), contents);
    return [this] { load_program(path()); };
  }
};

TEST_F(Format, ALoadedProgramRunsWithoutItsFile) {
  saved_example();
  const Executor executor(load_program(path()));
  write_text(path(), "overwritten");

  const Tensor x = counting({30, kWidth});
  EXPECT_EQ(values(executor.run({&x, 1})[0]), example_result(x));
}

TEST_F(Format, KeepsEveryField) {
  Program program = example_program();
  program.features = {"avx2", "fma"};
  program.constants.push_back(counting({0}));
  program.constants.push_back(counting({1'000'001}));
  save_program(program, path());
  const Program loaded = load_program(path());

  EXPECT_EQ(encode_description(loaded), encode_description(program));
  EXPECT_THAT(loaded.features, ElementsAre("avx2", "fma"));
  EXPECT_EQ(loaded.inputs[0].shape[0].name, "rows");
  EXPECT_EQ(loaded.requirements[0].message, "too many rows");
  EXPECT_EQ(loaded.launches[1].faults, program.launches[1].faults);
  EXPECT_EQ(loaded.plan, program.plan);
  EXPECT_TRUE(std::ranges::equal(loaded.constants, program.constants, [](const Tensor& a, const Tensor& b) {
    return std::ranges::equal(a.bytes(), b.bytes());
  }));
}

TEST_F(Format, KeepsAProgramThatDoesNothing) {
  save_program({.registers = {0}}, path());
  EXPECT_TRUE(Executor(load_program(path())).run({}).empty());
}

TEST_F(Format, ReadsVersion1WhichHadNoSlices) {
  std::string older = saved_example();
  older[8] = 1;
  write_text(path(), older);
  const Tensor x = counting({30, kWidth});
  EXPECT_EQ(values(Executor(load_program(path())).run({&x, 1})[0]), example_result(x));
}

TEST_F(Format, RefusesOtherFiles) {
  EXPECT_THAT([&] { load_program(folder_ / "absent"); }, refuses_with("No such file"));
  EXPECT_THAT([&] { load_program(folder_); }, refuses_with("not a regular file"));
  std::string newer = saved_example();
  EXPECT_THAT(loading(""), refuses_with("is not a saved Intarsia program"));
  EXPECT_THAT(loading(std::string(500, 'x')), refuses_with("is not a saved Intarsia program"));
  newer[8] = 99;
  EXPECT_THAT(loading(newer), refuses_with<Unsupported>("format version 99"));
}

TEST_F(Format, RefusesATruncatedFile) {
  const std::string whole = saved_example();
  for (size_t size = 8; size < whole.size(); size += 7) {
    EXPECT_THAT(loading(whole.substr(0, size)), refuses_with("is truncated")) << size;
  }
}

TEST_F(Format, NoticesDamageToAnyByteThatMatters) {
  const std::string whole = saved_example();
  for (size_t at = 0; at < whole.size(); ++at) {
    if (at >= 112 && at < 128) continue;  // The padding after the header.
    std::string damaged = whole;
    damaged[at] ^= '\x80';
    EXPECT_THAT(loading(damaged), testing::Throws<Error>()) << at;
  }
}

TEST_F(Format, RefusesAnInconsistentProgramWithGoodChecksums) {
  Program program = example_program();
  program.launches[0].kernel = 5;
  save_program(program, path());
  EXPECT_THAT([&] { load_program(path()); }, refuses_with("is not a valid program"));
}

TEST_F(Format, AnUnfinishedWriteLeavesTheOldFile) {
  write_text(path(), "old");
  OutputFile(path()).write(0, counting({100}).bytes());
  EXPECT_EQ(read_text(path()), "old");
  EXPECT_THAT(files_in(folder_), ElementsAre(path()));
}

TEST_F(Format, ReplacesOnlyASavedProgramOrAnEmptyFile) {
  write_text(path(), "weights");
  EXPECT_THAT([&] { saved_example(); }, refuses_with("exists and is not a saved program"));
  EXPECT_EQ(read_text(path()), "weights");
  EXPECT_THAT(files_in(folder_), ElementsAre(path()));

  write_text(path(), "");
  const std::string whole = saved_example();
  write_text(path(), whole.substr(0, 20));
  EXPECT_EQ(saved_example(), whole);
}

TEST_F(Format, AReplacedFileKeepsItsPermissions) {
  saved_example();
  for (const auto mode : {std::filesystem::perms{0600}, std::filesystem::perms{0666}}) {
    permissions(path(), mode);
    saved_example();
    EXPECT_EQ(status(path()).permissions(), mode);
  }
}

TEST_F(Format, SavesUnderTheLongestName) {
  const std::filesystem::path longest = folder_ / std::string(255, 'n');
  save_program(example_program(), longest);
  EXPECT_THAT(files_in(folder_), ElementsAre(longest));
}

TEST_F(Format, SavesThroughALinkButNotOverAFolder) {
  write_text(path(), "");
  std::filesystem::create_symlink(path(), folder_ / "link");
  save_program(example_program(), folder_ / "link");
  EXPECT_TRUE(is_saved_program(path()));

  EXPECT_THAT([&] { save_program(example_program(), folder_); }, refuses_with("not a regular file"));
  EXPECT_THAT([&] { save_program(example_program(), folder_ / "a/b"); }, refuses_with("No such file"));
}

}  // namespace
}  // namespace intarsia::runtime::fixtures
