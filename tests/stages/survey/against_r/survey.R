# Makes expected.csv, here with survey 4.1.1:
#   python population.py FOLDER && Rscript survey.R FOLDER > expected.csv
suppressMessages(library(survey))
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))
N <- 2400

# Each unit's auxiliaries under each estimator, and their totals.
assist <- function(sample, name, formula) {
  register <- read(name)
  if (name == "homes") register$tenure <- relevel(factor(register$tenure), "own")
  x <- model.matrix(formula, register)[, -1, drop = FALSE]
  links <- read(paste0(name, "_links"))
  links$row <- match(links$secondary_id, register$id)
  links$m <- ave(links$row, links$row, FUN = length)
  each <- function(weigh, none) do.call(rbind, lapply(sample$id, function(id) {
    own <- links[links$primary_id == id, ]
    if (nrow(own)) colSums(weigh(own) * x[own$row, , drop = FALSE]) else none
  }))
  xbar <- colMeans(x)
  best <- each(function(own) own$probability == max(own$probability), xbar)
  list(
    single = sapply(sample$id, function(id) sum(links$primary_id == id) == 1),
    sub = list(x = best, total = N * xbar),
    sbl = list(x = best, total = N * xbar),
    sri = list(x = each(function(own) prop.table(own$probability), xbar), total = N * xbar),
    pi = list(x = each(function(own) 1 / own$m, 0 * xbar),
              total = colSums(x[unique(links$row), , drop = FALSE]))
  )
}

study <- function(case, make, formulas, constants = FALSE) {
  sample <- read(case)
  sources <- Map(assist, list(sample), names(formulas), formulas)
  do.call(rbind, lapply(c("ht", "sub", "pi", "sbl", "sri"), function(estimator) {
    if (estimator == "ht") {
      design <- make(sample)
    } else {
      x <- do.call(cbind, lapply(sources, function(each) each[[estimator]]$x))
      total <- c("(Intercept)" = N, unlist(lapply(sources, function(each) each[[estimator]]$total)))
      data <- cbind(sample, x)
      if (estimator == "sub") data <- data[Reduce(`&`, lapply(sources, `[[`, "single")), ]
      design <- make(data)
      if (estimator == "sub") {
        # Each stratum keeps its weight, though its clusters have lost units.
        group <- function(d) as.character(d$strata[, 1])
        whole <- make(sample)
        scale <- tapply(weights(whole), group(whole), sum) / tapply(weights(design), group(design), sum)
        design$prob <- design$prob / as.vector(scale[group(design)])
      }
      design <- if (constants) {
        calibrate(design, reformulate(colnames(x)), total, variance = 1 / data$constant)
      } else {
        calibrate(design, reformulate(colnames(x)), total)
      }
    }
    do.call(rbind, lapply(c("", "north"), function(domain) {
      part <- if (domain == "") design else subset(design, area == domain)
      total <- svytotal(~y, part)
      mean <- svymean(~y, part)
      data.frame(case, estimator, domain, total = coef(total), total_se = as.vector(SE(total)),
                 mean = coef(mean), mean_se = as.vector(SE(mean)))
    }))
  }))
}

write.csv(rbind(
  study("stratified", function(data) svydesign(~1, strata = ~stratum, fpc = ~fpc, data = data),
        list(homes = ~pay + rooms + tenure)),
  study("clustered",
        function(data) svydesign(~cluster, strata = ~stratum, fpc = ~fpc, nest = TRUE, data = data),
        list(homes = ~pay + tenure, taxes = ~tax)),
  study("unequal", function(data) svydesign(~1, weights = ~weight, fpc = rep(N, nrow(data)), data = data),
        list(homes = ~pay + rooms), constants = TRUE)
), row.names = FALSE, quote = FALSE)
