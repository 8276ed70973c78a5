//! Which kind of fault a host or a provider reports.

use jiff::ZonedDateTime;
use ouroboros_core::{regex, text};

use super::FaultKind;
use super::reset::reset_in_words;

impl FaultKind {
    /// Goes by the error's `code` if that is known, then by its `status`, and last by its words.
    pub(crate) fn classify(code: Option<&str>, status: Option<u64>, message: &str) -> Self {
        let quoted_status = regex!(r"(?i)(?:\b(?:status|error|code|HTTP)\W{1,3}|^|\()([45]\d\d)\b");
        let status = status.or_else(|| quoted_status.captures(message)?[1].parse().ok());
        let worded = Cause::worded(message);
        let cause =
            match (code.and_then(Cause::coded).or(status.and_then(Cause::of_status)), worded) {
                // Some services refuse a spent account with 403, and turn a crowd away with 429.
                (Some(Cause::Login), Some(Cause::Limit)) if status == Some(403) => {
                    Some(Cause::Limit)
                }
                (Some(Cause::Limit), Some(Cause::Overload)) => Some(Cause::Overload),
                (typed, worded) => typed.or(worded),
            };

        let retry_after = reset_in_words(message, &ZonedDateTime::now());
        let message = text::headline(message, 400);
        match cause {
            Some(Cause::Login) => Self::Unauthorized(message),
            Some(Cause::Limit) => Self::Limited { message, retry_after },
            Some(Cause::Overload) => Self::Overloaded(message),
            Some(Cause::Network) => Self::Unreachable(message),
            None => Self::Failed(message),
        }
    }

    /// The last line of a host's stderr that tells of a login, a limit or the network.
    pub(crate) fn in_log(stderr: &str) -> Option<Self> {
        let telling = stderr.lines().rev().take(40).find(|line| Cause::worded(line).is_some())?;
        Some(Self::classify(None, None, telling))
    }
}

#[derive(Clone, Copy)]
enum Cause {
    Login,
    Limit,
    Overload,
    Network,
}

impl Cause {
    /// The codes are those of Claude Code, Copilot, OpenCode, dsh, Anthropic and OpenAI.
    fn coded(code: &str) -> Option<Self> {
        Some(match code {
            "authentication"
            | "authentication_error"
            | "authentication_failed"
            | "authorization"
            | "oauth_org_not_allowed"
            | "account_on_hold"
            | "verification_required"
            | "cloud_credential_error"
            | "ProviderAuthError"
            | "MISSING_CREDENTIAL" => Self::Login,
            "quota"
            | "rate_limit"
            | "rate_limit_error"
            | "rate_limit_exceeded"
            | "insufficient_quota"
            | "billing_error"
            | "creditsExhausted" => Self::Limit,
            "overloaded"
            | "overloaded_error"
            | "server_error"
            | "server_is_overloaded"
            | "api_error" => Self::Overload,
            _ => return None,
        })
    }

    fn of_status(status: u64) -> Option<Self> {
        Some(match status {
            401 | 403 => Self::Login,
            402 | 429 => Self::Limit,
            408 => Self::Network,
            500.. => Self::Overload,
            _ => return None,
        })
    }

    /// The order matters: an overload may deny being a limit, and a limit may suggest `/login`.
    fn worded(message: &str) -> Option<Self> {
        let overload = regex!(concat!(
            r"(?i)overloaded|at capacity|high demand|capacity is unavailable|capacity exceeded",
            r"|MODEL_CAPACITY_EXHAUSTED|not your usage limit|process is refreshing it",
            r"|transient API issue",
        ));
        let limit = regex!(concat!(
            r"(?i)usage limit|rate.?limit|too many requests|credit balance|spend cap",
            r"|you(?:['’]ve)? (?:hit|reached) your|out of (?:extra usage|usage|credits)",
            r"|(?:^|[^k] )quota|_quota|usage (?:credits|allocation)|seat type doesn't include",
            r"|upgrade to plus",
        ));
        let login = regex!(concat!(
            r"(?i)not logged in|/login|api key not valid|invalid api key|sign in again",
            r"|login expired|failed to authenticate|token (?:could not be refreshed|revoked)",
            r"|authentication required|no authentication information|set an auth method",
            r"|must specify the \w+_API_KEY|manual authorization is required",
            r"|missing environment variable",
        ));
        let network = regex!(concat!(
            r"(?i)(?:unable to|cannot) connect|can't reach the api|no internet",
            r"|connection (?:refused|error|failed|lost|closed|reset)|network error|fetch failed",
            r"|stream disconnected|error sending request|request timed out",
            r"|failed to get response from|resend your message",
        ));
        let causes = [
            (overload, Self::Overload),
            (limit, Self::Limit),
            (login, Self::Login),
            (network, Self::Network),
        ];
        causes.into_iter().find(|(words, _)| words.is_match(message)).map(|(_, cause)| cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_real_hosts_are_sorted() {
        for (expected, message) in [
            ("limited", "You've hit your session limit · resets 3pm\n/login to switch accounts"),
            ("limited", "You've reached your weekly limit"),
            ("limited", "You're out of usage credits"),
            ("limited", "You’ve hit your usage limit. Try again at 3:05 PM."),
            ("limited", "Your workspace is out of credits."),
            ("limited", "You hit your spend cap set by the owner of your workspace."),
            ("limited", "exceeded retry limit, last status: 429 Too Many Requests"),
            ("limited", "[API Error: You have exhausted your daily quota on this model.]"),
            ("limited", "status 403: usage limit exceeded"),
            ("overloaded", "Selected model is at capacity. Please try a different model."),
            ("overloaded", "We’re currently experiencing high demand"),
            ("overloaded", "API Error: 429 Server is limiting requests (not your usage limit)"),
            ("overloaded", "unexpected status 502 Bad Gateway"),
            ("unauthorized", "Failed to authenticate: OAuth session expired"),
            ("unauthorized", "OAuth access token could not be refreshed: can't save"),
            ("unauthorized", "Please set an Auth method in your settings.json"),
            ("unauthorized", "Error: Authentication required. Run 'agent login'"),
            ("unreachable", "Connection failed: error sending request"),
            ("unreachable", "Can't reach the API server — check your internet or DNS"),
            ("failed", "Disk quota exceeded"),
            ("failed", "Prompt is too long"),
        ] {
            assert_eq!(FaultKind::classify(None, None, message).label(), expected, "{message}");
        }
    }

    #[test]
    fn a_code_outranks_a_status_and_a_status_outranks_words() {
        for (code, status, message, expected) in [
            (Some("billing_error"), Some(400), "no", "limited"),
            (Some("authentication_failed"), None, "see your usage limit", "unauthorized"),
            (Some("of_a_newer_version"), Some(529), "no", "overloaded"),
            (None, Some(429), "run /login", "limited"),
        ] {
            assert_eq!(FaultKind::classify(code, status, message).label(), expected, "{message}");
        }
    }
}
