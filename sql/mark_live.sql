update model_versions set live = version = ?
