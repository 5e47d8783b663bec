//! Opens and creates the database that a store's settings name.

use std::fs;
use std::path::Path;

use hindlog_store::{Backend, Sqlite};
pub use postgres::DatabaseUrl;
pub(crate) use postgres::{log_ids, open as open_postgres};

use crate::folder::DATABASE_FILE;
use crate::{Error, Result};

/// Opens the log in PostgreSQL at `url`, or else in the folder's SQLite file. A missing database is never made anew.
pub(crate) fn open(folder: &Path, url: Option<&DatabaseUrl>, log_id: &str) -> Result<Box<dyn Backend>> {
    if let Some(url) = url {
        return postgres::open(folder, url, log_id);
    }
    let file = folder.join(DATABASE_FILE);
    fs::metadata(&file).map_err(Error::file(&file))?;
    Ok(Box::new(Sqlite::open(&file)))
}

/// Makes an empty log in PostgreSQL at `url`, or else in a new SQLite file in the folder.
pub(crate) fn create(folder: &Path, url: Option<&DatabaseUrl>, log_id: &str) -> Result<Box<dyn Backend>> {
    match url {
        Some(url) => postgres::create(folder, url, log_id),
        None => Ok(Box::new(Sqlite::create(&folder.join(DATABASE_FILE))?)),
    }
}

#[cfg(feature = "postgres")]
mod postgres {
    use std::os::unix::ffi::OsStrExt;
    use std::path::{self, Path};

    pub use hindlog_store::DatabaseUrl;
    use hindlog_store::{Backend, Postgres};

    use crate::{Error, Result};

    pub(crate) fn open(folder: &Path, url: &DatabaseUrl, log_id: &str) -> Result<Box<dyn Backend>> {
        Ok(Box::new(Postgres::open(&with_password(url), log_id)?.at_place(place(folder)?)))
    }

    pub(crate) fn create(folder: &Path, url: &DatabaseUrl, log_id: &str) -> Result<Box<dyn Backend>> {
        Ok(Box::new(Postgres::create(&with_password(url), log_id)?.at_place(place(folder)?)))
    }

    /// The place is named by the folder and not by the URL, which a failover may change.
    fn place(folder: &Path) -> Result<String> {
        let folder = folder.canonicalize().or_else(|_| path::absolute(folder)).map_err(Error::file(folder))?;
        Ok(format!("the PostgreSQL log of {}", folder.display()))
    }

    pub(crate) fn log_ids(url: &DatabaseUrl) -> Result<Vec<String>> {
        Ok(Postgres::log_ids(&with_password(url))?)
    }

    /// No password is ever saved, so it comes from the variable that every PostgreSQL client reads.
    fn with_password(url: &DatabaseUrl) -> DatabaseUrl {
        url.clone().or_password(std::env::var_os("PGPASSWORD").as_deref().map(OsStrExt::as_bytes))
    }
}

#[cfg(not(feature = "postgres"))]
mod postgres {
    use std::fmt;
    use std::path::Path;
    use std::str::FromStr;

    use hindlog_store::Backend;

    use crate::Result;

    /// A PostgreSQL address. Without the feature `postgres` none can be parsed, so the type has no values.
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub enum DatabaseUrl {}

    impl FromStr for DatabaseUrl {
        type Err = &'static str;

        fn from_str(_: &str) -> Result<Self, Self::Err> {
            Err("this program was built without hindlog's feature `postgres`")
        }
    }

    impl fmt::Display for DatabaseUrl {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            match *self {}
        }
    }

    hindlog_wire::serde_as_text!(DatabaseUrl);

    pub(crate) fn open(_: &Path, url: &DatabaseUrl, _: &str) -> Result<Box<dyn Backend>> {
        match *url {}
    }

    pub(crate) use open as create;

    pub(crate) fn log_ids(url: &DatabaseUrl) -> Result<Vec<String>> {
        match *url {}
    }
}
