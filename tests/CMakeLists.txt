find_package(GTest REQUIRED)

intarsia_test(support intarsia_support)
intarsia_test(runtime intarsia_runtime)
intarsia_test(driver intarsia_driver)
