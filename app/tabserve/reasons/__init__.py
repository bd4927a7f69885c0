"""Why a model gave each row its answer: the effect of each field, and the reasons for a decline."""
