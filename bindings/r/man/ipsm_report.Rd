\name{ipsm_report}
\alias{ipsm_report}
\alias{print.ipsm_report}
\title{The report of a result}
\description{
Gives what a command found: its settings, warnings, statistics and scores, as in \file{report.json}.
}
\usage{
ipsm_report(x)
}
\arguments{
\item{x}{what the function of a command returned.}
}
\value{
A list. Its tables are data frames.
}
\examples{
meuse <- system.file("extdata", "meuse", package = "ipsm")
held_out <- ipsm_validate(file.path(meuse, "covariates"), file.path(meuse, "samples.csv"),
                          target = "zinc", categorical = c("ffreq", "soil"))
ipsm_report(held_out)$targets$metrics
}
