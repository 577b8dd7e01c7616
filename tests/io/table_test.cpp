#include "tiepoint/io/table.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "support/scratch.h"
#include "tiepoint/io/cell.h"
#include "tiepoint/io/match_file.h"

namespace tiepoint::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsNan;
using ::testing::ThrowsMessage;

class Tables : public InScratchFolder {};

Numbers all_numbers(const std::string& text, const TableOptions& options = {}) {
  const Table table(text, "t.csv", options);
  return table.numbers(table.numeric_columns());
}

std::vector<double> flat(const Numbers& numbers) {
  return {numbers.values.data(), numbers.values.data() + numbers.values.size()};
}

void expect_refused(const std::string& text, const std::string& part) {
  EXPECT_THAT([&] { all_numbers(text); },
              ThrowsMessage<FileError>(AllOf(HasSubstr("t.csv"), HasSubstr(part))));
}

TEST(Cells, ReadNumbersAsSpreadsheetsShowThem) {
  for (const char* cell : {"-1234.5", "-1,234.50", "−1 234.5", "(1,234.5)", "1'234.5-", "-$1,234.5",
                           "$-1234.5", "($1,234.50)", "-1234.5 €", "EUR -1234.5", "-1.2345E+3"}) {
    EXPECT_EQ(read_quantity(cell, '.').value_or(Quantity{}).value, -1234.5) << cell;
  }
  EXPECT_EQ(read_quantity("1.234.567,5", ',')->value, 1234567.5);
  EXPECT_EQ(read_quantity("12,34,567", '.')->value, 1234567);
  EXPECT_EQ(read_quantity("+.5 m²", '.')->unit, "m²");
}

TEST(Cells, RefuseWhatIsNotANumber) {
  for (const char* cell :
       {"", "-", ".", "1,5", "0,500", "1,2345", "1234,567", "1.2.3", "--1", "nan", "inf", "1e999",
        "2024-01-02", "10:30", "3B12", "Flat 1", "1 2", "0x10"}) {
    EXPECT_FALSE(read_quantity(cell, '.')) << cell;
  }
}

TEST(Table, SkipsFaultyRowsAmongPlainOnes) {
  for (const std::string faulty : {"7,inf", "7,8,9", "7", "7,", "7;8", "7,8x9", "7,1e999"}) {
    const Numbers numbers = all_numbers("1,2\n3, 4e1\n" + faulty + "\n+5,-6\n");
    EXPECT_THAT(flat(numbers), ElementsAre(1, 2, 3, 40, IsNan(), IsNan(), 5, -6)) << faulty;
    EXPECT_THAT(numbers.warnings, ElementsAre(HasSubstr("line 3"))) << faulty;
  }
}

TEST(Table, ReadsEveryWayOfSavingAlike) {
  for (const char* text : {
           "area,price\n50.5,1250\n60,-2000.25\n",
           "\ufeffFlats;;\r\n\r\nName;AREA;Price\r\nA;50,5;1.250\r\nB;60;-2.000,25 €\r\n;;\r\n",
           "sep=;\narea;price\n50.5;1250\n60;-2000.25",
           "Area (m²)\tprice\r50,5\t1 250\r60\t-2 000,25\r",
           "# area price\n  50.5   1250\n# a remark\n  60 \t -2000.25 \n",
           "area price\n50,5 1250\n60 -2000,25\n",
           "\"area\", \"price\",\n\"50.5\", \"$1,250\",\n\"60\", \"($2,000.25)\",\n",
           "note,area,price\n\"a, \"\"b\"\"\nc\",50.5,1250\n\"5 rooms,60,-2000.25\n",
           "Source,Agency\nYear,2024\n\narea,price\n(m2),(EUR)\n50.5 m2,1250\n60 m2,-2000.25\n",
           "name|area|price\nA 1|50.5|1250\nB 2|60|-2000.25\nTotal|110.5|-750.25\n",
       }) {
    const Table table(text, "t.csv");
    const std::array columns = {table.column("area"), table.column("price")};
    EXPECT_THAT(flat(table.numbers(columns)), ElementsAre(50.5, 1250, 60, -2000.25)) << text;
  }
}

TEST(Table, NumbersTheColumnsWithoutAHeader) {
  const Table table("My own readings\n1.5 2\n3 4\n", "t.txt");
  EXPECT_FALSE(table.has_header());
  EXPECT_EQ(table.rows(), 2);
  EXPECT_EQ(table.column("2"), 1);
  EXPECT_THROW(table.column("3"), FileError);
}

TEST(Table, NamesEachSkippedRowByItsLine) {
  const Numbers numbers = all_numbers("x,y\n1,n/a\n\n2,4\n3,1O\n4,\n5,1,000\n6,12\n7,14\n8,16\n");
  EXPECT_THAT(numbers.values(0, 0), IsNan());
  EXPECT_EQ(numbers.values.col(1).array().isFinite().count(), 4);
  EXPECT_THAT(
      numbers.warnings,
      ElementsAre(HasSubstr("line 2"), AllOf(HasSubstr("line 5"), HasSubstr("\"1O\"")),
                  HasSubstr("line 6: \"y\" is empty"), HasSubstr("line 7: it has 3 cells")));
}

TEST(Table, DoesNotGuessADecimalMarkInSilence) {
  const std::string text = "x;y\n1;1.250\n2;2.500\n";
  expect_refused(text, "\"2.500\"");
  EXPECT_THAT(flat(all_numbers(text, {Decimal::comma})), ElementsAre(1, 1250, 2, 2500));
  EXPECT_THAT(flat(all_numbers(text, {Decimal::point})), ElementsAre(1, 1.25, 2, 2.5));
  EXPECT_THAT(all_numbers("x,y\n1,\"1,250\"\n").warnings, ElementsAre(HasSubstr("thousands")));
  EXPECT_THAT(all_numbers("x,y\n1,1.250\n").warnings, IsEmpty());
}

TEST(Table, SaysWhyAFileHoldsNoTable) {
  expect_refused("", "empty");
  expect_refused("x,y\n", "no rows of numbers");
  expect_refused(std::string("\xff\xfex\0,\0y\0", 8), "UTF-8");
  expect_refused("x,y\n1,5,2,5\n2,5,3,5\n", "2 names");
  expect_refused(std::string(2 << 20, '1'), "line 1");
  EXPECT_THAT([] { Table("x,y\n1,\n2,\n", "t.csv").numbers(std::array{1}); },
              ThrowsMessage<FileError>(HasSubstr("no row can be used; on line 2")));
  EXPECT_THAT([] { Table("x,X\n1,2\n", "t.csv").column("x "); },
              ThrowsMessage<FileError>(HasSubstr("1 and 2")));
  EXPECT_THAT([] { Table("x,y\n1,2\n", "t.csv").column("cost"); },
              ThrowsMessage<FileError>(AllOf(HasSubstr("cost"), HasSubstr("\"x\", \"y\""))));
}

TEST(Table, ReadsManyRowsAlikeOnAnyNumberOfThreads) {
  std::string text = "x,y\n";
  for (int i = 0; i < 70'000; ++i) text += fmt::format("{},{}\n", i, i * 0.25);
  const Numbers numbers = all_numbers(text, {.threads = 3});
  EXPECT_EQ(numbers.values.col(1), Eigen::VectorXd::LinSpaced(70'000, 0, 69'999) * 0.25);
}

TEST_F(Tables, AreWrittenBackInTheirOwnConventions) {
  const Table table("Flats\r\nname;x;inlier\r\n\"a;b\";1,5;2\r\n\r\nc;oops\r\nd;2,5;3", "t.csv");
  const std::array residuals = {0.25, std::nan(""), 1e-7};
  const std::array inliers = {1.0, 0.0, 1.0};
  table.write_with("out.csv",
                   std::vector<AddedColumn>{{"residual", residuals}, {"inlier", inliers}});
  EXPECT_EQ(contents("out.csv"),
            "Flats\r\nname;x;inlier;residual;inlier_2\r\n\"a;b\";1,5;2;0,25;1\r\n\r\n"
            "c;oops;;;0\r\nd;2,5;3;1e-07;1");
}

TEST_F(Tables, OfMatchesReadBackExactly) {
  const Matches matches{
      Points<2>::Random(9, 2), Points<2>::Random(9, 2), {1, 2, 3, 4, 5, 6, 7, 8, 9}};
  write_matches("m.csv", matches);
  const Matches read = read_matches("m.csv").matches;
  EXPECT_EQ(read.a, matches.a);
  EXPECT_EQ(read.b, matches.b);
  EXPECT_EQ(read.quality, matches.quality);
  EXPECT_EQ(read_matches(saved("n.csv", "Y2;X2;Y1;X1\n4;3;2;1\n")).matches.b(0, 1), 4);
  EXPECT_THROW(read_matches(saved("o.csv", "1 2 3\n4 5 6\n")), FileError);
}

}  // namespace
}  // namespace tiepoint::testing
