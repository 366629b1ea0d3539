find_package(GTest REQUIRED)

intarsia_test(support intarsia_support)
