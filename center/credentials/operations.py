from center.credentials import delivering, profiles, protecting

OPERATIONS = (
    profiles.AccountCard,
    profiles.EnvCard,
    profiles.TokenCard,
    profiles.LoginCard,
    profiles.OtpCard,
    profiles.CredentialSet,
    delivering.CredentialShow,
    delivering.CredentialCopy,
    delivering.Otp,
    protecting.ProtectSecret,
)
