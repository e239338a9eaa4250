select feature, importance, p_value, confirmed, note
from heterogeneity
where day = $day
order by confirmed desc, importance desc, feature
