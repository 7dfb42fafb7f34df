@echo off
rem Opens a command prompt that finds ipsm from any folder.
set "PATH=%~dp0;%PATH%"
cmd /k ipsm --version
