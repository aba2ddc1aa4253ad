package v1alpha1

// PostgresOptions are the settings that only PostgreSQL has.
type PostgresOptions struct {
	// How the cluster is first created. It cannot change afterwards.
	// +optional
	Initdb Initdb `json:"initdb,omitzero"`
	// Libraries for shared_preload_libraries, such as pg_stat_statements.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Preload []string `json:"preload,omitempty"`
	// pg_hba.conf rules. They come after Holdfast's own, and before the default that admits every user with TLS and a
	// password. They must admit the application's user from the worker's pod, which logs in to prove the cluster Ready.
	// +kubebuilder:validation:MaxItems=500
	// +optional
	HBA []string `json:"hba,omitempty"`
	// Patroni's timings.
	// +optional
	Patroni PatroniTimings `json:"patroni,omitzero"`
	// Block writes while no standby can confirm them. By default the primary then commits alone.
	// +optional
	StrictSynchronous bool `json:"strictSynchronous,omitempty"`
	// Let the postgres superuser log in over the network, with the password in Secret NAME-superuser.
	// +optional
	SuperuserLogin bool `json:"superuserLogin,omitempty"`
}

// Initdb holds the choices that are made once, when the data directory is created.
type Initdb struct {
	// The application's database. Default: app.
	// +optional
	Database string `json:"database,omitempty"`
	// The user who owns it, published in Secret NAME-app. Default: app.
	// +optional
	Owner string `json:"owner,omitempty"`
	// The character set. Default: UTF8.
	// +optional
	Encoding string `json:"encoding,omitempty"`
	// A locale that the image has. Default: C.UTF-8, or C with another encoding.
	// +optional
	Locale string `json:"locale,omitempty"`
	// Collate with this ICU locale, such as de-DE.
	// +optional
	ICULocale string `json:"icuLocale,omitempty"`
}

// PatroniTimings govern failover. Patroni needs loopWait + 2 × retryTimeout ≤ ttl.
type PatroniTimings struct {
	// Seconds until a silent primary loses its lock. Default: 20.
	// +kubebuilder:validation:Minimum=20
	// +optional
	TTL int32 `json:"ttl,omitempty"`
	// Seconds between Patroni's checks. Default: 1.
	// +kubebuilder:validation:Minimum=1
	// +optional
	LoopWait int32 `json:"loopWait,omitempty"`
	// Seconds for which Patroni retries the API server and PostgreSQL. Default: 9.
	// +kubebuilder:validation:Minimum=3
	// +optional
	RetryTimeout int32 `json:"retryTimeout,omitempty"`
}
