#include "driver/cache.h"

#include <chrono>
#include <set>

#include "driver/build_id.h"
#include "runtime/fixtures.h"

namespace intarsia::driver {
namespace {

namespace fs = std::filesystem;
using namespace runtime::fixtures;
using runtime::Digest;

constexpr Digest kKey = {1, 2};

fs::file_time_type seconds_from_now(int seconds) {
  return fs::file_time_type::clock::now() + std::chrono::seconds(seconds);
}

class CompileCache : public WithFolder {
 protected:
  fs::path entries() const { return folder_ / "cache"; }
  Cache cache(int64_t capacity = 1 << 20) const { return {entries(), capacity}; }

  /// Stores a program that can be recognised by its plan.
  void store(const Cache& cache, const Digest& key, const std::string& plan,
             const std::vector<fs::path>& external_files = {}, int read_in_seconds = 1) const {
    runtime::Program program = example_program();
    program.plan = plan;
    cache.store(key, folder_, external_files, seconds_from_now(read_in_seconds), program);
  }

  std::string find(const Digest& key) const {
    const auto program = cache().find(key, folder_);
    return program ? program->plan : "miss";
  }
};

TEST(CacheKey, DependsOnAllThatChangesTheCode) {
  const std::set<Digest> keys = {
      cache_key(kKey, {}, "zen5"),
      cache_key({1, 3}, {}, "zen5"),
      cache_key(kKey, {}, "zen4"),
      cache_key(kKey, {.target = "cpu:avx2"}, "zen5"),
      cache_key(kKey, {.shapes = {{"x", {1, 2}}}}, "zen5"),
      cache_key(kKey, {.shapes = {{"x", {2, 1}}}}, "zen5"),
      cache_key(kKey, {.shapes = {{"y", {1, 2}}}}, "zen5"),
      cache_key(kKey, {.disable = {"ab", "c"}}, "zen5"),
      cache_key(kKey, {.disable = {"a", "bc"}}, "zen5"),
      cache_key(kKey, {.outputs = {"a", "bc"}}, "zen5"),
      cache_key(kKey, {.outputs = {"bc", "a"}}, "zen5"),
      cache_key(kKey, {.layouts = LayoutTable{{"x", {"NHWC"}}}}, "zen5"),
      cache_key(kKey, {.layouts = LayoutTable{{"x", {"", "NHWC"}}}}, "zen5"),
      cache_key(kKey, {.io_layouts = {{"x", "NHWC"}}}, "zen5"),
      cache_key(kKey, {.io_layouts = {{"x", "NCHW4c"}}}, "zen5"),
  };
  EXPECT_EQ(keys.size(), 15);
  EXPECT_EQ(cache_key(kKey, {.threads = 3}, "zen5"), cache_key(kKey, {}, "zen5"));
  EXPECT_EQ(build_id().size(), 20);
}

TEST_F(CompileCache, FindsWhatWasStored) {
  EXPECT_EQ(find(kKey), "miss");
  store(cache(), kKey, "a");
  EXPECT_EQ(find(kKey), "a");
  EXPECT_EQ(find({1, 3}), "miss");
  EXPECT_EQ(fs::status(entries()).permissions(), fs::perms::owner_all);
}

TEST_F(CompileCache, TellsExternalDataApartByItsContents) {
  for (const std::string weights : {"one", "two"}) {
    write_text(folder_ / "data/weights", weights);
    EXPECT_EQ(find(kKey), "miss");
    store(cache(), kKey, weights, {"data/weights"});
    EXPECT_EQ(find(kKey), weights);
  }
  write_text(folder_ / "data/weights", "one");
  EXPECT_EQ(find(kKey), "one");
  EXPECT_FALSE(cache().find(kKey, std::nullopt));
  fs::remove(folder_ / "data/weights");
  EXPECT_EQ(find(kKey), "miss");
}

TEST_F(CompileCache, DoesNotStoreAProgramWhoseDataChangedMeanwhile) {
  write_text(folder_ / "weights", "new");
  store(cache(), kKey, "from the old weights", {"weights"}, /*read_in_seconds=*/-60);
  EXPECT_EQ(find(kKey), "miss");
}

TEST_F(CompileCache, RecoversFromDamageToEitherFile) {
  write_text(folder_ / "weights", "one");
  store(cache(), kKey, "a", {"weights"});
  ASSERT_EQ(files_in(entries()).size(), 2);
  for (const fs::path& file : files_in(entries())) {
    for (const std::string contents : {"", "rubbish"}) {
      write_text(file, contents);
      EXPECT_EQ(find(kKey), "miss");
      store(cache(), kKey, "a", {"weights"});
      EXPECT_EQ(find(kKey), "a");
    }
  }
}

TEST_F(CompileCache, IsHarmlessWhereItCannotWrite) {
  write_text(entries(), "a file in the folder's place");
  store(cache(), kKey, "a");
  EXPECT_EQ(find(kKey), "miss");
}

TEST_F(CompileCache, EvictsWhatWasUnusedLongestAndNothingOfTheUsers) {
  store(cache(), {0, 0}, "a");
  const int64_t entry_size = fs::file_size(files_in(entries()).at(0));
  store(cache(), {0, 1}, "b");
  write_text(entries() / "notes.txt", std::string(100'000, 'x'));
  for (const fs::path& file : files_in(entries())) fs::last_write_time(file, seconds_from_now(-60));

  EXPECT_EQ(find({0, 0}), "a");
  store(cache(2 * entry_size), {0, 2}, "c");
  EXPECT_EQ(find({0, 0}), "a");
  EXPECT_EQ(find({0, 1}), "miss");
  EXPECT_EQ(find({0, 2}), "c");
  EXPECT_TRUE(fs::exists(entries() / "notes.txt"));
}

}  // namespace
}  // namespace intarsia::driver
