# grf on a CSV of Y, W, W.hat and one-hot features named "feature.level".
# Usage: Rscript grf.R INPUT OUTPUT_PREFIX TREES LEAF
suppressMessages(library(grf))
arguments <- commandArgs(trailingOnly = TRUE)
log <- read.csv(arguments[1])
X <- as.matrix(log[, -(1:3)])
owner <- sub("\\..*", "", colnames(X))
trees <- as.integer(arguments[3])
Y.hat <- predict(regression_forest(X, log$Y, num.trees = 50, min.node.size = 100, num.threads = 1, seed = 1))$predictions

leaf <- arguments[4]
forest <- causal_forest(
  X, log$Y, log$W, Y.hat = Y.hat, W.hat = log$W.hat,
  num.trees = trees, min.node.size = as.integer(leaf), num.threads = 1, seed = 1
)
write.csv(predict(forest, estimate.variance = TRUE)[1:1000, 1:2], paste0(arguments[2], leaf, "effects.csv"))

# A Wald test for each feature in the best linear projection, with one level of each category left out.
kept <- duplicated(owner) | !grepl("\\.", colnames(X))
fit <- lm(get_scores(forest) ~ X[, kept])
covariance <- sandwich::vcovHC(fit, type = "HC1")[-1, -1]
wald <- sapply(unique(owner), function(name) {
  at <- owner[kept] == name
  effect <- coef(fit)[-1][at]
  pchisq(drop(effect %*% solve(covariance[at, at], effect)), sum(at), lower.tail = FALSE)
})
write.csv(
  data.frame(
    projection = p.adjust(wald, "holm"),
    importance = tapply(variable_importance(forest), owner, sum)[unique(owner)],
    calibration = test_calibration(forest)[2, 4]
  ),
  paste0(arguments[2], leaf, "features.csv")
)
