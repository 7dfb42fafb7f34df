@echo off
rem Maps zinc in the topsoil of the Meuse flood plain, with a prediction interval.
rem With any argument, it does not open the report.
setlocal
cd /d "%~dp0demo"
..\ipsm.exe predict covariates --samples samples.csv --target zinc --units mg/kg ^
  --transform log --out maps --overwrite
if not "%~1"=="" exit /b %errorlevel%
if not errorlevel 1 start "" maps\report.html
pause
