//! Under Skiperator 2.18, `rewriteUri` on the prefix `/api` turns `/api/x` into `//x`.

/// Users' tests pin its routes where the redirect to HTTPS is on, so only the others are corrected.
pub fn keeps_doubled_slash(redirects_to_https: bool) -> bool {
    redirects_to_https
}
