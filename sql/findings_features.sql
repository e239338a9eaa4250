-- One row a feature, the confirmed ones first.
select feature, importance, p_value, confirmed, changes_best_arm, note, truth
from latest_heterogeneity
order by confirmed desc, importance desc, p_value, feature
