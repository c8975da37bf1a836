//! Who a workload is to Google Cloud, ID-porten and Maskinporten.

pub mod digdirator;
pub mod gcp;
pub mod provider;
pub mod service_account;
pub mod token_check;
