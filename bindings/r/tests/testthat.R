testthat::test_check("ipsm")
