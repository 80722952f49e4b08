#include "collect/log_secrets.hpp"

#include <gtest/gtest.h>

#include "collect/secrets.hpp"

namespace fabric_diag {
namespace {

TEST(LogSecrets, AreWithheldInEachFormThatAJobPrints) {
  const std::string mark = kWithheldValue;
  const std::vector<std::pair<std::string, std::string>> logs{
      {"DB_PASSWORD=two words\nnext", "DB_PASSWORD=" + mark + "\nnext"},
      {"+ export HF_TOKEN=hf_91xkq2\nusing hf_91xkq2",
       "+ export HF_TOKEN=" + mark + "\nusing " + mark},
      {"{\"api_key\": \"abc\"}", "{\"api_key\": " + mark},
      {"+ ./app --token abc", "+ ./app --token " + mark},
      {"Authorization: Bearer abc", "Authorization: " + mark},
      {"-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----\nnext",
       mark + "\n" + mark + "\n" + mark + "\nnext"},
      {"logged in with sesame77", "logged in with " + mark},
      {"UCX_IB_PKEY=0x8001 pass: 3 of 4, a token ring",
       "UCX_IB_PKEY=0x8001 pass: 3 of 4, a token ring"},
  };
  for (const auto& [log, expected] : logs) {
    EXPECT_EQ(log_without_secrets(log, {{"MY_SECRET", "sesame77"}}), expected + "\n");
  }
}

}  // namespace
}  // namespace fabric_diag
