\name{ipsm_caret}
\alias{ipsm_caret}
\title{ipsm as a model for caret}
\description{
Gives the \code{method} for \code{caret::train}, which passes its further arguments to
\code{\link{ipsm_fit}}. The model tunes itself, so its one parameter is \code{method}.
}
\usage{
ipsm_caret(coords = NULL)
}
\arguments{
\item{coords}{the names of the two predictors that are coordinates, or \code{NULL} if none are.}
}
\details{
With a formula, caret turns each factor into columns of 0 and 1. Give it \code{x} and \code{y} to keep
factors as classes.
}
\value{
A list in the form of caret's custom models.
}
\examples{
if (requireNamespace("caret", quietly = TRUE)) {
  samples <- read.csv(system.file("extdata", "meuse", "samples.csv", package = "ipsm"))
  caret::train(samples[c("x", "y", "lead")], samples$zinc, method = ipsm_caret(c("x", "y")),
               trControl = caret::trainControl("cv", number = 3))
}
}
