from center.credentials import delivering, naming, profiles, protecting

OPERATIONS = (
    profiles.AccountCard,
    profiles.EnvCard,
    profiles.TokenCard,
    profiles.LoginCard,
    profiles.OtpCard,
    profiles.CredentialSet,
    delivering.CredentialShow,
    naming.CredentialNames,
    delivering.CredentialCopy,
    delivering.Otp,
    protecting.ProtectSecret,
)
