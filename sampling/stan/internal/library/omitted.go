package library

import "strings"

func init() {
	for names, instead := range map[string]string{
		"bessel_first_kind bessel_second_kind":                           "write its integral with integrate_1d",
		"hypergeometric_2F1 hypergeometric_3F2 hypergeometric_pFq":       "sum its series in a function of your own",
		"wiener_lcdf_unnorm wiener_lccdf_unnorm":                         "integrate wiener_lpdf with integrate_1d",
		"dae dae_tol":                                                    "write the system as an ODE",
		"ode_adjoint_tol_ctl":                                            "use ode_bdf_tol",
		"laplace_marginal laplace_marginal_tol generate_laplace_options": laplaceInstead,
		"laplace_latent_rng laplace_latent_tol_rng":                      laplaceInstead,
	} {
		for name := range strings.FieldsSeq(names) {
			Omitted[name] = instead
		}
	}
	for _, likelihood := range []string{"bernoulli_logit", "poisson_log", "neg_binomial_2_log"} {
		for _, form := range []string{"", "tol_"} {
			Omitted["laplace_marginal_"+form+likelihood+"_lpmf"] = laplaceInstead
			Omitted["laplace_marginal_"+form+likelihood+"_lupmf"] = laplaceInstead
			Omitted["laplace_latent_"+form+likelihood+"_rng"] = laplaceInstead
		}
	}
}

const laplaceInstead = "declare the latent variables as parameters"
